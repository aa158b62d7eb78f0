/* What all threads of a session share. Each part has its own rule for threads. */
#pragma once

#include "perfdata/source.h"
#include "process/machine.h"
#include "symbol/namer.h"
#include "unwind/site.h"

struct pu_engine {
	struct pu_context context;
	struct pu_source *source;
	struct pu_catalog *catalog;
	struct pu_machine *machine;
	struct pu_sites *sites;
	struct pu_namer *namer;	    /* NULL if no names are wanted. */
	const struct pu_arch *arch; /* NULL if only the mapped files can tell. */
	atomic_flag has_warned_of_arch;
};
