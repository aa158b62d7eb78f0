#include "cli/command.h"

int command_explain(int argc, char **argv)
{
	(void)argc;
	message("%s is not written yet", argv[0]);
	return EXIT_FAILURE;
}
