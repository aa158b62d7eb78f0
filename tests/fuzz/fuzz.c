#include "fuzz.h"

#include <sanitizer/lsan_interface.h>
#include <string.h>
#include <xxhash.h>

struct pu_options confined_options()
{
	return (struct pu_options){ .size = sizeof(struct pu_options),
				    .symfs = "root",
				    .buildid_dir = "root",
				    .jobs = 1,
				    .detail = PU_DETAIL_LINES };
}

static uint64_t hash_number(uint64_t hash, uint64_t number)
{
	return XXH3_64bits_withSeed(&number, sizeof(number), hash);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return text ? XXH3_64bits_withSeed(text, strlen(text), hash) : hash;
}

uint64_t hash_name(uint64_t hash, const struct pu_name *name)
{
	REQUIRE(name->scope_count > 0);
	for (size_t i = 0; i < name->scope_count; i++)
		hash = hash_text(hash_text(hash, name->scopes[i].function), name->scopes[i].file);
	return hash_text(hash, name->symbol);
}

uint64_t hash_sample(uint64_t hash, const struct pu_sample *sample)
{
	REQUIRE(sample->kernel_frame_count <= sample->frame_count && pu_stop_name(sample->stop));
	for (size_t i = 0; i < sample->frame_count; i++) {
		const struct pu_frame *frame = &sample->frames[i];

		hash = hash_text(hash_number(hash, frame->address), frame->location->module->path);
		hash = hash_name(hash, frame->location->name);
	}
	hash = hash_text(hash_text(hash, sample->comm), sample->event->name);
	return hash_text(hash_number(hash, sample->time), sample->fields);
}

/* libtraceevent loses a few bytes of each format that it gives up on. */
const char *__lsan_default_suppressions()
{
	return "leak:libtraceevent.so\n";
}
