/*
 * loader ROUNDS SECONDS DAMAGE LIBRARY FUNCTION...: in each round, loads each library, runs its
 * function and unloads it, so that they share an address. The thread takes the function's name
 * meanwhile. DAMAGE is what to do to the file: "none", "delete" before the run, "truncate" after.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static __attribute__((noinline)) int run(const char *path, const char *name, double seconds,
					 const char *damage)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library || (strcmp(damage, "delete") == 0 && unlink(path)))
		return 1;
	prctl(PR_SET_NAME, name);
	((void (*)(double))dlsym(library, name))(seconds);
	prctl(PR_SET_NAME, "loader");
	return dlclose(library) || (strcmp(damage, "truncate") == 0 && truncate(path, 100));
}

int main(int argc, char **argv)
{
	for (int round = 0; round < atoi(argv[1]); round++)
		for (int i = 4; i + 1 < argc; i += 2)
			if (run(argv[i], argv[i + 1], atof(argv[2]), argv[3]))
				return 1;
	return 0;
}
