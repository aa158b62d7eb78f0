/* What is wrong with a recording's stacks and names, by reason and by file, and what would help. */
#pragma once

#include "base/map.h"
#include "output/text.h"

enum { MAX_STOPS = PU_COUNT(((struct pu_stats *)0)->samples_by_stop), MAX_METHODS = 8 };

/* Stacks that end in one module for one reason, or its frames that have no name. */
struct finding {
	enum pu_stop stop; /* PU_STOP_WHOLE for frames that have no name. */
	uint64_t count;
	/* In the function that has the most of them. */
	const struct pu_location *location;
	const char *comm;
	const struct pu_event *event;
};

struct findings {
	PU_ARRAY(struct finding) list;
	struct pu_map by_function;
};

/* All zeros is an empty one. It points into its session. */
struct diagnosis {
	uint64_t samples, unwound, samples_by_stop[MAX_STOPS];
	uint64_t frames, named_frames, frames_by_method[MAX_METHODS];
	struct findings broken, nameless;
};

/* Returns false if memory has run out. */
bool diagnosis_add(struct diagnosis *diagnosis, const struct pu_sample *sample);

/* Merges the findings by module, and sorts them by reason and then by size, largest first. */
void diagnosis_finish(struct diagnosis *diagnosis);

void diagnosis_free(struct diagnosis *diagnosis);

/* Lists the reasons for which stacks are broken, the commonest first, and returns their number. */
size_t diagnosis_reasons(const struct diagnosis *diagnosis, enum pu_stop reasons[MAX_STOPS]);
