/* The options that `report` and `diff` share. */
#pragma once

#include "cli/command.h"
#include "output/listing.h"

struct listing_arguments {
	struct listing_options options;
	bool counts_samples;
};

/* Takes a struct listing_arguments, whose defaults it fits to the terminal. */
extern const struct argp listing_argp;
