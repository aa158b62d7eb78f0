/*
 * The slow work on the code that stacks run through: copying binaries into the build-id cache, and
 * finding out which frames will have names. It has a thread of its own, so that the rings are never
 * kept waiting and little is left to do when the recording ends.
 */
#pragma once

#include "binary/place.h"

struct chores;

enum chore { CHORE_CACHE = 1 << 0, CHORE_NAME = 1 << 1 };

/* `wanted` is any of enum chore. Returns NULL with errno set. Free it before the session. */
struct chores *chores_new(const struct pu_options *options, unsigned wanted);
void chores_free(struct chores *chores);

/* Call each once for a binary or a location. They return false if memory has run out. */
[[nodiscard]] bool chores_add_binary(struct chores *chores, struct pu_binary *binary);
[[nodiscard]] bool chores_add_location(struct chores *chores, const struct pu_location *location);

/* Has the thread begin on what has been added. */
void chores_wake(struct chores *chores);

/* Waits until all is done. Only then may chores_is_named() be asked. */
enum pu_status chores_finish(struct chores *chores, struct pu_error *error);
bool chores_is_named(const struct chores *chores, uint32_t location_id);
