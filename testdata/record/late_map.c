/* Runs generated code for x86-64, and names it in a perf map only once standard input ends. */
#include "spin.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
	/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
	static const unsigned char caller[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
	void *code = mmap(NULL, sizeof(caller), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *map;

	if (code == MAP_FAILED)
		return 1;
	memcpy(code, caller, sizeof(caller));
	while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < 0.05)
		((void (*)(void (*)(void)))code)(inner);
	while (getchar() != EOF)
		continue;
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	puts(path);
	return !map || fprintf(map, "%lx %zx generated\n", (long)code, sizeof(caller)) < 0;
}
