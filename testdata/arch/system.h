/*
 * Entry code, system calls and signal handlers for a program without libc. The assembly has no
 * unwind tables. Handlers return to the kernel's trampolines, or with OWN_RESTORERS to those here.
 */
#pragma once

#define INLINE inline __attribute__((always_inline))

#define FUNCTION(name, code) \
	__asm__(".text; .globl " #name "; .type " #name ", %function; .p2align 2\n" #name \
		": " code "\n.size " #name ", . - " #name)

/* A caller's address is looked up less one, so the trampoline's symbol starts with a nop. */
#define RESTORER(name, code) \
	FUNCTION(name##_padded, "nop\n.type " #name ", %function\n" #name ": " code); \
	void name(void)

enum { SIGUSR1 = 10, SIGUSR2 = 12, SA_SIGINFO = 4, SA_RESTORER = 0x4000000 };

#if defined(__x86_64__)
enum { EXECVE = 59, EXIT = 60, GETPID = 39, KILL = 62, SIGACTION = 13 };
#define REGISTERS(use) use("rax", "rax", "rdi", "rsi", "rdx", "r10")
#define TRAP "syscall"
#define CLOBBERED "memory", "rcx", "r11"
FUNCTION(_start, "xor %ebp, %ebp; mov %rsp, %rdi; call run; ud2");
RESTORER(restore_info, "movq $15, %rax; syscall");
#define restore_plain restore_info
#elif defined(__i386__)
enum { EXECVE = 11, EXIT = 1, GETPID = 20, KILL = 37, SIGACTION = 174 };
#define REGISTERS(use) use("eax", "eax", "ebx", "ecx", "edx", "esi")
#define TRAP "int $0x80"
FUNCTION(_start, "xor %ebp, %ebp; push %esp; call run; ud2");
RESTORER(restore_plain, "pop %eax; mov $119, %eax; int $0x80");
RESTORER(restore_info, "mov $173, %eax; int $0x80");
#elif defined(__aarch64__)
enum { EXECVE = 221, EXIT = 93, GETPID = 172, KILL = 129, SIGACTION = 134 };
#define REGISTERS(use) use("x0", "x8", "x0", "x1", "x2", "x3")
#define TRAP "svc #0"
FUNCTION(_start, "mov x29, #0; mov x0, sp; bl run; brk #0");
RESTORER(restore_info, "mov x8, #139; svc #0");
#define restore_plain restore_info
FUNCTION(start_thread, "mov sp, x0; bl thread_main; mov x8, #93; svc #0");
FUNCTION(start_context, "mov sp, x0; adr x30, 1f; b context_main; nop; 1: nop; mov x0, x19");
/* A PLT's header and glibc's lazy binder, whose CFI misses the two words that the header pushes. */
FUNCTION(unbound_stub, "stp x16, x30, [sp, #-16]!; b binder");
FUNCTION(binder, ".cfi_startproc; .cfi_rel_offset x30, 8\n"
		 "stp x0, x1, [sp, #-16]!; .cfi_adjust_cfa_offset 16\n"
		 "bl bind_work; adr x16, 1f\n"
		 "ldp x0, x1, [sp], #16; .cfi_adjust_cfa_offset -16\n"
		 "ldp x17, x30, [sp], #16; .cfi_adjust_cfa_offset -16\n"
		 "br x16; 1: bti c; ret; .cfi_endproc");
void unbound_stub(void);
#elif defined(__arm__)
enum { EXECVE = 11, EXIT = 1, GETPID = 20, KILL = 37, SIGACTION = 174 };
/* r7 may be the frame pointer, which the compiler will not lend. */
#define REGISTERS(use) use("r0", "r4", "r0", "r1", "r2", "r3")
#define TRAP "mov ip, r7; mov r7, r4; svc #0; mov r7, ip"
#define CLOBBERED "memory", "ip"
FUNCTION(_start, "mov fp, #0; mov r0, sp; bl run; udf #0");
RESTORER(restore_plain, "mov r7, #119; svc #0");
RESTORER(restore_info, "mov r7, #173; svc #0");
FUNCTION(start_thread, "mov sp, r0; bl thread_main; mov r7, #1; svc #0");
FUNCTION(start_context,
	 "mov sp, r0; adr lr, 1f; b context_main; .p2align 2; .word 0; 1: .word 0xe1b00004");
/* The personality routines that EXIDX entries refer to. Nothing is thrown. */
FUNCTION(__aeabi_unwind_cpp_pr0, "udf #0");
FUNCTION(__aeabi_unwind_cpp_pr1, "udf #0");
#elif defined(__riscv)
enum { EXECVE = 221, EXIT = 93, GETPID = 172, KILL = 129, SIGACTION = 134 };
#define REGISTERS(use) use("a0", "a7", "a0", "a1", "a2", "a3")
#define TRAP "ecall"
FUNCTION(_start, "li s0, 0; mv a0, sp; call run; unimp");
FUNCTION(start_thread, "mv sp, a0; call thread_main; li a7, 93; ecall");
FUNCTION(start_context, ".cfi_startproc; .cfi_register ra, s0\n"
			"mv sp, a0; li s0, 0; call context_main; unimp; .cfi_endproc");
#endif

/* Each runs its function on the given stack, under a first frame like that of a C library's. */
void start_thread(void *stack);
void start_context(void *stack);

#ifndef CLOBBERED
#define CLOBBERED "memory"
#endif

#define BIND(result_name, number_name, a_name, b_name, c_name, d_name) \
	register long result __asm__(result_name); \
	register long number_register __asm__(number_name) = number; \
	register long a_register __asm__(a_name) = a; \
	register long b_register __asm__(b_name) = b; \
	register long c_register __asm__(c_name) = c; \
	register long d_register __asm__(d_name) = d

static INLINE long system_call(long number, long a, long b, long c, long d)
{
	REGISTERS(BIND);

	__asm__ volatile(TRAP
			 : "=r"(result)
			 : "r"(number_register), "r"(a_register), "r"(b_register), "r"(c_register),
			   "r"(d_register)
			 : CLOBBERED);
	return result;
}

static INLINE void handle(int signal, void (*handler)(void), unsigned long flags)
{
	/* Handler, flags, restorer where there is one, and mask. Volatile, to need no memset. */
	volatile unsigned long action[5];

	action[0] = (unsigned long)handler;
	action[1] = flags;
	action[2] = action[3] = action[4] = 0;
#ifdef OWN_RESTORERS
	action[1] = flags | SA_RESTORER;
	action[2] = (unsigned long)(flags & SA_SIGINFO ? restore_info : restore_plain);
#endif
	system_call(SIGACTION, signal, (long)action, 0, 8);
}
