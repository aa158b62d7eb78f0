package main

func square(n int) int { return n * n }

//go:noinline
func sumOfSquares(count int) int {
	sum := 0
	for i := 0; i < count; i++ {
		sum += square(i)
	}
	return sum
}

func main() { println(sumOfSquares(100)) }
