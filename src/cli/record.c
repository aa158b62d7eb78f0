#include "cli/command.h"

int command_record(int argc, char **argv)
{
	(void)argc;
	message("%s is not written yet", argv[0]);
	return EXIT_FAILURE;
}
