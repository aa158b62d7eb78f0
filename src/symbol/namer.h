/* Names places, with the detail that the context's options ask for. Any number of threads. */
#pragma once

#include "binary/place.h"

struct pu_namer;

/* NULL if memory has run out. Free it before the catalog of the binaries that it has seen. */
struct pu_namer *pu_namer_new(struct pu_context *context);
void pu_namer_free(struct pu_namer *namer);

/*
 * Does the slow work that all names in a binary depend on, such as reading its symbols. It is never
 * required, but lets one thread do it while the others get on with something else.
 */
void pu_namer_prepare(struct pu_namer *namer, struct pu_binary *binary);

/*
 * The name lasts as long as the namer. Each call makes a new one, so ask once for a place. Returns
 * NULL if nothing is known. The answer does not depend on the order of calls.
 */
const struct pu_name *pu_namer_name(struct pu_namer *namer, const struct pu_place *place);
