// A goroutine with a known call chain.
package main

import (
	"runtime"
	"syscall"
)

//go:noinline
func inner(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i ^ sum
	}
	return
}

//go:noinline
func middle(n int) int { return inner(n) + 1 }

//go:noinline
func outer() {
	var usage syscall.Rusage
	for usage.Utime.Nano() < 150e6 {
		middle(1000000)
		for i := 0; i < 1000; i++ {
			runtime.Gosched() // The scheduler runs on a stack of its own.
		}
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}

func main() { outer() }
