/* Frames of awkward kinds. The program runs the one that it is named after. */
#define _GNU_SOURCE
#include "work.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

void bare_leaf(void), pushing_leaf(void), vector_leaf(void), cfa_in_rax(void), cfa_in_scratch(void),
	passes_arguments(void), sliding(void), untruthful(void), traps_at_once(void),
	hiding(long depth), cfa_in_r12(void (*function)(void));

static _Alignas(16) char other_stack[1 << 16];

KEEP void spin(void)
{
	WORK(__asm__ volatile("" : : : "r12", "rbx"));
}

KEEP void use(void *memory)
{
	(void)memory;
}

/* Little but a prologue and an epilogue. */
KEEP void saves_all(void)
{
	__asm__ volatile("" ::: "rbx", "rbp", "r12", "r13", "r14", "r15");
}

/* alloca gives it a frame pointer, which its callees must give back. */
KEEP void repeat(void (*function)(void), size_t size)
{
	use(alloca(size));
	WORK(function());
}

KEEP void calls_libc(void)
{
	getppid();
	STAY();
}

/* With -fno-builtin. */
KEEP void calls_stub(void)
{
	__asm__ volatile("" : : "r"(abs(is_done)));
}

KEEP void realigned(size_t size)
{
	_Alignas(128) char aligned[128];

	use(aligned);
	use(alloca(size));
	spin();
	STAY();
}

KEEP __attribute__((noreturn)) void never_returns(void)
{
	spin();
	_exit(0);
}

KEEP void ends_in_call(void)
{
	never_returns();
}

KEEP void inner_handler(int number)
{
	(void)number;
	spin();
	_exit(0);
}

KEEP void outer_handler(int number)
{
	(void)number;
	raise(SIGUSR2);
	STAY();
}

KEEP void signalled(void (*handler)(int), int flags)
{
	stack_t stack = { .ss_sp = other_stack, .ss_size = sizeof(other_stack) };

	sigaltstack(&stack, NULL);
	signal(SIGUSR2, inner_handler);
	sigaction(SIGILL, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	traps_at_once();
	STAY();
}

KEEP void vforks(void)
{
	if (vfork() == 0) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		spin();
		_exit(0);
	}
	wait(NULL);
}

KEEP void coroutine(void)
{
	spin();
	STAY();
}

KEEP void switches(void)
{
	ucontext_t here, there;

	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) - 8192 };
	there.uc_link = &here;
	makecontext(&there, coroutine, 0);
	swapcontext(&here, &there);
}

KEEP void *thread(void *argument)
{
	spin();
	return argument;
}

KEEP void idle_handler(int number)
{
	(void)number;
}

KEEP void returns_from_signal(void)
{
	signal(SIGUSR1, idle_handler);
	raise(SIGUSR1);
}

KEEP int idle_child(void *argument)
{
	return argument != NULL;
}

KEEP void clones(void)
{
	for (int i = 0; i < 10; i++) {
		clone(idle_child, other_stack + sizeof(other_stack) / 2, SIGCHLD, NULL);
		wait(NULL);
	}
}

/* With no randomization, the old program's registers make sense in the new one. */
KEEP void execs(char **argv)
{
	personality(ADDR_NO_RANDOMIZE);
	if (clock() < WORK_MICROSECONDS)
		execv(argv[0], argv);
}

KEEP void deep(void)
{
	char larger_than_the_copy[20000];

	use(memset(larger_than_the_copy, 0, sizeof(larger_than_the_copy)));
	spin();
	STAY();
}

KEEP void hides(void)
{
	hiding(64);
	STAY();
}

/* Each library has one function of its own name, and the second takes the first one's address. */
KEEP void loads(const char *name)
{
	void *library = dlopen(name, RTLD_NOW);

	if (!library)
		exit(1);
	((void (*)(void (*)(void)))dlsym(library, "entry"))(spin);
	dlclose(library);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *kind;
		void (*function)(void);
	} repeated[] = {
		{ "epilogues", saves_all },
		{ "system_call", calls_libc },
		{ "stub", calls_stub },
		{ "lazy_binding", calls_stub },
		{ "bare_leaf", bare_leaf },
		{ "pushing_leaf", pushing_leaf },
		{ "vector_leaf", vector_leaf },
		{ "cfa_in_rax", cfa_in_rax },
		{ "cfa_in_scratch", cfa_in_scratch },
		{ "adds_arguments", passes_arguments },
		{ "sigreturns", returns_from_signal },
		{ "sliding", sliding },
		{ "hiding", hides },
		{ "untruthful", untruthful },
	};
	const char *kind = program_invocation_short_name;
	pthread_t id;

#define IS(name) (strcmp(kind, name) == 0)
	for (size_t i = 0; i < sizeof(repeated) / sizeof(repeated[0]); i++)
		if (IS(repeated[i].kind))
			repeat(repeated[i].function, 16);
	if (IS("cfa_in_r12"))
		cfa_in_r12(spin);
	if (IS("realigned"))
		realigned(16);
	if (IS("noreturn"))
		ends_in_call();
	if (IS("signal"))
		signalled(inner_handler, 0);
	if (IS("nested_signal"))
		signalled(outer_handler, 0);
	if (IS("other_stack"))
		signalled(inner_handler, SA_ONSTACK);
	if (IS("vfork"))
		vforks();
	if (IS("makecontext"))
		switches();
	if (IS("thread") && pthread_create(&id, NULL, thread, NULL) == 0)
		pthread_join(id, NULL);
	if (IS("execs") && argc)
		execs(argv);
	if (IS("clones"))
		clones();
	if (IS("deep"))
		deep();
	if (IS("reload")) {
		loads("libfirst.so");
		loads("libsecond.so");
	}
	return 0;
}
