/* One sample's walk, step by step, on standard output. */
#pragma once

#include "perfunwind.h"

/* For the sample that pu_session_next_record() has just returned. False if memory has run out. */
bool print_walk(struct pu_session *session, const struct pu_sample *sample);
