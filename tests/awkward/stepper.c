/*
 * Single-steps an x86 program, keeps a shadow of its call stack, and at every instruction compares
 * that with what the public unwinder makes of a snapshot.
 *
 *	stepper [-c COPIES] [-s PERIOD] [-k] [-n LIMIT] PROGRAM [ARGUMENT...]
 *
 * -c  unwinds with the files of the same name in this folder, such as ones with no tables
 * -s  sends SIGPROF every so many instructions, once the program has a handler for it
 * -k  runs freely up to the program's first int3, and takes the stack there on trust
 *
 * It prints "VERDICT COUNT FILE SYMBOL ADDRESS CALLEE" for each place at which a stack went short
 * or wrong, and then "exact COUNT".
 */
#include "perfunwind.h"

#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef __x86_64__
int main()
{
	return 77;
}
#else

enum { MAX_DEPTH = 256, MAX_FAULTS = 4096, STACK_SIZE = 32768, CS_32 = 0x23 };

enum kind { PLAIN, CALL, LEAVES, SYSTEM_CALL };

#define ON_TRUST UINT64_MAX /* For the slot of a frame whose call was not seen. */

/* A frame that is live until control leaves with the stack pointer above `slot`. */
struct shadow {
	uint64_t address, slot;
};

struct fault {
	const char *verdict;
	const struct pu_location *location;
	const struct pu_location *callee; /* Whose table gave the registers; NULL for a leaf. */
	uint64_t count;
};

static struct {
	pid_t pid;
	struct user_regs_struct regs;
	struct shadow shadows[MAX_DEPTH];
	size_t depth;
	bool has_handler;
} tracee;

static struct pu_unwinder *unwinder;
static struct pu_space *space;
static struct pu_walker *walker;
static struct pu_error error;
static const char *copies;
static struct fault faults[MAX_FAULTS];
static size_t fault_count;
static uint64_t exact_count;

static void check(enum pu_status status)
{
	if (status != PU_OK)
		errx(1, "%s", error.message);
}

static bool is_narrow()
{
	return tracee.regs.cs == CS_32;
}

/* Reads up to the first page that is not mapped. */
static size_t peek(uint64_t address, void *buffer, size_t size)
{
	struct iovec local = { buffer, size }, remote = { (void *)address, size };
	ssize_t got = process_vm_readv(tracee.pid, &local, 1, &remote, 1, 0);

	return got < 0 ? 0 : got;
}

static uint64_t top_of_stack()
{
	uint64_t word = 0;

	peek(tracee.regs.rsp, &word, is_narrow() ? 4 : 8);
	return word;
}

static void read_maps()
{
	char name[64], line[4200], path[4097], copy[8200], permissions[5];
	FILE *maps;

	snprintf(name, sizeof(name), "/proc/%d/maps", tracee.pid);
	maps = fopen(name, "re");
	if (!maps)
		err(1, "%s", name);
	check(pu_space_unmap(space, 0, UINT64_MAX, &error));
	while (fgets(line, sizeof(line), maps)) {
		struct pu_mapping mapping = { .size = sizeof(mapping), .path = path };
		uint64_t end;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %4096s",
			   &mapping.start, &end, permissions, &mapping.file_offset, path) != 5 ||
		    permissions[2] != 'x')
			continue;
		mapping.length = end - mapping.start;
		if (copies && path[0] == '/') {
			snprintf(copy, sizeof(copy), "%s%s", copies, strrchr(path, '/'));
			mapping.path = access(copy, R_OK) == 0 ? copy : path;
		}
		check(pu_space_map(space, &mapping, &error));
	}
	fclose(maps);
}

static size_t unwind(struct pu_frame *frames, enum pu_stop *stop)
{
	static uint8_t stack[STACK_SIZE];
	const struct user_regs_struct *r = &tracee.regs;
	const uint64_t registers[] = { r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi,
				       r->rbp, r->rsp, r->rip, r->r8,  r->r9,  r->r10,
				       r->r11, r->r12, r->r13, r->r14, r->r15 };
	struct pu_snapshot snapshot = {
		.size = sizeof(snapshot),
		.abi = is_narrow() ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
		.register_mask = 0xff01ff,
		.registers = registers,
		.stack = stack,
		.stack_size = peek(r->rsp, stack, sizeof(stack)),
	};
	size_t count;

	check(pu_walker_unwind(walker, space, &snapshot, frames, MAX_DEPTH, &count, stop, &error));
	return count;
}

static void note_fault(const char *verdict, const struct pu_frame *frames, size_t index)
{
	const struct pu_location *location = frames[index].location;
	const struct pu_location *callee = index ? frames[index - 1].location : nullptr;
	size_t i = 0;

	while (i < fault_count && (faults[i].location != location || faults[i].callee != callee ||
				   faults[i].verdict != verdict))
		i++;
	if (i == MAX_FAULTS)
		errx(1, "too many faults");
	fault_count += i == fault_count;
	faults[i] = (struct fault){ verdict, location, callee, faults[i].count + 1 };
}

/* A fault is laid at the last frame that is right. */
static void compare()
{
	struct pu_frame frames[MAX_DEPTH];
	enum pu_stop stop;
	size_t count = unwind(frames, &stop), right = 1;

	while (right < count && right <= tracee.depth &&
	       frames[right].address + frames[right].is_call ==
		       tracee.shadows[tracee.depth - right].address)
		right++;
	if (right < count || (right <= tracee.depth && stop == PU_STOP_WHOLE))
		note_fault("wrong", frames, right - 1);
	else if (stop != PU_STOP_WHOLE)
		note_fault("short", frames, right - 1);
	else
		exact_count++;
}

static void push_shadow(uint64_t address, uint64_t slot)
{
	if (tracee.depth == MAX_DEPTH)
		errx(1, "the stack is too deep");
	tracee.shadows[tracee.depth++] = (struct shadow){ address, slot };
}

static void pop_shadows()
{
	if (tracee.depth && tracee.shadows[tracee.depth - 1].address == tracee.regs.rip &&
	    tracee.shadows[tracee.depth - 1].slot == ON_TRUST)
		tracee.depth--;
	while (tracee.depth && tracee.shadows[tracee.depth - 1].slot < tracee.regs.rsp)
		tracee.depth--;
}

/* By its own reading of the opcode, so as to share nothing with what is under test. */
static enum kind next_kind()
{
	uint8_t bytes[16] = {};
	const uint8_t *code = bytes;
	unsigned extension;

	peek(tracee.regs.rip, bytes, 12);
	while (*code == 0x66 || *code == 0x67 || *code == 0x3e || *code == 0x65 || *code == 0xf2 ||
	       *code == 0xf3 || (!is_narrow() && *code >> 4 == 4))
		code++;
	extension = code[0] == 0xff ? code[1] >> 3 & 7 : 0;
	if ((code[0] == 0xe8 && memcmp(code + 1, "\0\0\0", 4) != 0) || extension == 2)
		return CALL;
	if (code[0] == 0xc3 || code[0] == 0xc2 || extension == 4)
		return LEAVES;
	if ((code[0] == 0x0f && (code[1] == 0x05 || code[1] == 0x34)) || code[0] == 0xcd)
		return SYSTEM_CALL;
	return PLAIN;
}

/* Returns the signal that stopped it, or 0 once it has exited. */
static int wait_for_stop()
{
	int status;

	if (waitpid(tracee.pid, &status, 0) < 0)
		err(1, "waitpid");
	if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
		return 0;
	if (!WIFSTOPPED(status) || ptrace(PTRACE_GETREGS, tracee.pid, nullptr, &tracee.regs) < 0)
		errx(WEXITSTATUS(status) == 77 ? 77 : 1, "the program failed: status %#x", status);
	return WSTOPSIG(status);
}

static int resume(enum __ptrace_request request, long signal)
{
	if (ptrace(request, tracee.pid, nullptr, signal) < 0)
		err(1, "ptrace");
	return wait_for_stop();
}

static void after_system_call(const struct user_regs_struct *before)
{
	uint64_t number = before->rax;

	if (is_narrow() ? number == 119 || number == 173 : number == 15) /* sigreturn */
		pop_shadows();
	else if (is_narrow() ? number == 174 : number == 13) /* rt_sigaction */
		tracee.has_handler |= (is_narrow() ? before->rbx : before->rdi) == SIGPROF;
	else if (is_narrow() ? number == 192 : number == 9) /* mmap */
		read_maps();
}

static bool step()
{
	struct user_regs_struct before = tracee.regs;
	enum kind kind = next_kind();
	int signal = resume(PTRACE_SINGLESTEP, 0);

	if (signal && signal != SIGTRAP) {
		/* Nothing has run, and the next stop is at the handler's first instruction. */
		push_shadow(tracee.regs.rip, tracee.regs.rsp - 1);
		signal = resume(PTRACE_SINGLESTEP, signal);
		kind = CALL;
	}
	if (!signal)
		return false;
	if (kind == CALL)
		push_shadow(top_of_stack(), tracee.regs.rsp);
	else if (kind == LEAVES)
		pop_shadows();
	else if (kind == SYSTEM_CALL)
		after_system_call(&before);
	return true;
}

/* A step is many times quicker if it wakes no other CPU. */
static void stay_on_this_cpu()
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static void start(char **command)
{
	stay_on_this_cpu();
	tracee.pid = fork();
	if (tracee.pid < 0)
		err(1, "fork");
	if (tracee.pid == 0) {
		if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) < 0)
			_exit(77);
		dup2(STDERR_FILENO, STDOUT_FILENO);
		execv(command[0], command);
		err(1, "%s", command[0]);
	}
	wait_for_stop();
	if (ptrace(PTRACE_SETOPTIONS, tracee.pid, nullptr, (long)PTRACE_O_EXITKILL) < 0)
		err(1, "ptrace");
	read_maps();
}

static void skip_start_up()
{
	const char *own_copies = copies;
	struct pu_frame frames[MAX_DEPTH];
	enum pu_stop stop;

	if (resume(PTRACE_CONT, 0) != SIGTRAP)
		errx(1, "the program has no breakpoint");
	copies = nullptr;
	read_maps();
	for (size_t count = unwind(frames, &stop); count > 1; count--)
		push_shadow(frames[count - 1].address + 1, ON_TRUST);
	copies = own_copies;
	read_maps();
}

static const char *symbol_of(struct pu_symbolizer *symbolizer, const struct pu_location *location)
{
	const struct pu_name *name;

	check(pu_symbolizer_lookup_location(symbolizer, location, &name, &error));
	return name->symbol ? name->symbol : "?";
}

static void report()
{
	struct pu_options options = { .size = sizeof(options), .detail = PU_DETAIL_SYMBOLS };
	struct pu_symbolizer *symbolizer;

	check(pu_symbolizer_new(&options, &symbolizer, &error));
	for (const struct fault *fault = faults; fault < faults + fault_count; fault++)
		printf("%s\t%" PRIu64 "\t%s\t%s\t%" PRIx64 "\t%s\n", fault->verdict, fault->count,
		       fault->location->module->path, symbol_of(symbolizer, fault->location),
		       fault->location->elf_vaddr,
		       fault->callee ? symbol_of(symbolizer, fault->callee) : "-");
	printf("exact\t%" PRIu64 "\n", exact_count);
	pu_symbolizer_free(symbolizer);
}

int main(int argc, char **argv)
{
	uint64_t period = 0, limit = UINT64_MAX, steps = 0;
	bool skips = false;

	for (int option; (option = getopt(argc, argv, "+c:s:n:k")) != -1;) {
		if (option == 'c')
			copies = optarg;
		else if (option == 's')
			period = strtoull(optarg, nullptr, 10);
		else if (option == 'n')
			limit = strtoull(optarg, nullptr, 10);
		else if (option == 'k')
			skips = true;
		else
			return 2;
	}
	check(pu_unwinder_new(nullptr, &unwinder, &error));
	check(pu_space_new(unwinder, 0, &space, &error));
	check(pu_walker_new(unwinder, &walker, &error));
	start(argv + optind);
	if (skips)
		skip_start_up();
	do {
		compare();
		if (++steps % (period ? period : UINT64_MAX) == 0 && tracee.has_handler)
			kill(tracee.pid, SIGPROF);
	} while (steps < limit && step());
	report();
	pu_walker_free(walker);
	pu_space_free(space);
	pu_unwinder_free(unwinder);
	return 0;
}
#endif
