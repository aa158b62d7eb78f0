/* Level 3 of the public interface: the namer, behind a cache of every name that it has given. */
#include "base/error.h"
#include "base/map.h"
#include "symbol/namer.h"

#include <errno.h>

/* Enough that threads seldom want the same one. */
enum { SHARD_COUNT = 64 };

struct shard {
	pthread_mutex_t lock;
	struct pu_map names; /* By binary, or by JIT function, and address. */
};

struct pu_symbolizer {
	struct pu_context context;
	struct pu_catalog *catalog;
	struct pu_namer *namer;
	struct shard shards[SHARD_COUNT];
};

static const struct pu_scope unknown_scope;
static const struct pu_name unknown_name = { .scopes = &unknown_scope, .scope_count = 1 };

enum pu_status pu_symbolizer_new(const struct pu_options *options,
				 struct pu_symbolizer **symbolizer, struct pu_error *error)
{
	struct pu_symbolizer *made = calloc(1, sizeof(*made));
	enum pu_status status;

	*symbolizer = nullptr;
	if (!made)
		return pu_fail_nomem(error);
	status = pu_context_init(&made->context, options, error);
	if (status != PU_OK) {
		free(made);
		return status;
	}
	made->catalog = pu_catalog_new(&made->context, nullptr, false);
	made->namer = pu_namer_new(&made->context);
	if (!made->catalog || !made->namer) {
		pu_symbolizer_free(made);
		return pu_fail_nomem(error);
	}
	*symbolizer = made;
	return PU_OK;
}

void pu_symbolizer_free(struct pu_symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	for (size_t i = 0; i < SHARD_COUNT; i++)
		pu_map_free(&symbolizer->shards[i].names);
	pu_namer_free(symbolizer->namer);
	pu_catalog_free(symbolizer->catalog);
	pu_context_destroy(&symbolizer->context);
	free(symbolizer);
}

/* Keeps `name` unless it is NULL or another thread was faster. Returns what is kept, if any. */
static const struct pu_name *remember(struct pu_symbolizer *symbolizer,
				      const struct pu_place *place, const struct pu_name *name)
{
	uintptr_t code = place->jit_code ? (uintptr_t)place->jit_code : (uintptr_t)place->binary;
	uint64_t vaddr = place->location.elf_vaddr;
	struct shard *shard = &symbolizer->shards[(vaddr ^ vaddr >> 6) % SHARD_COUNT];
	const struct pu_name *kept;

	pthread_mutex_lock(&shard->lock);
	kept = pu_map_get_pointer(&shard->names, code, vaddr);
	if (!kept && name)
		kept = pu_map_put_pointer(&shard->names, code, vaddr, name) ?
			       name :
			       pu_out_of_memory(&symbolizer->context);
	pthread_mutex_unlock(&shard->lock);
	return kept;
}

static enum pu_status name_place(struct pu_symbolizer *symbolizer, const struct pu_place *place,
				 const struct pu_name **name, struct pu_error *error)
{
	enum pu_status status;

	/* Its elf_vaddr is then a file offset, and no key. */
	if (!place->binary ||
	    (place->binary->module.kind == PU_MODULE_FILE && !place->has_elf_vaddr)) {
		*name = &unknown_name;
		return PU_OK;
	}
	*name = remember(symbolizer, place, nullptr);
	if (!*name) {
		const struct pu_name *found = pu_namer_name(symbolizer->namer, place);

		*name = remember(symbolizer, place, found ? found : &unknown_name);
	}
	/* A walker's binaries report to its unwinder. */
	status = pu_context_status(place->binary->context, error);
	return status == PU_OK ? pu_context_status(&symbolizer->context, error) : status;
}

enum pu_status pu_symbolizer_lookup(struct pu_symbolizer *symbolizer, const char *path,
				    uint64_t elf_vaddr, const struct pu_name **name,
				    struct pu_error *error)
{
	/* The address tells which of the two vdsos is meant: that of this process. */
	struct pu_mmap mmap = { .path = path, .start = UINTPTR_MAX, .is_executable = true };
	struct pu_place place = { .location.elf_vaddr = elf_vaddr, .has_elf_vaddr = true };
	const struct pu_elf *elf;

	*name = nullptr;
	if (!path || !path[0])
		return pu_fail(error, PU_ERR_INVALID, "no path was given");
	place.binary = pu_catalog_mapped(symbolizer->catalog, &mmap);
	elf = place.binary ? pu_binary_elf(place.binary) : nullptr;
	pu_binary_release(place.binary); /* Having been asked for its file, it lasts. */
	if (elf)
		return name_place(symbolizer, &place, name, error);
	if (!place.binary || symbolizer->context.out_of_memory)
		return pu_fail_nomem(error);
	errno = place.binary->os_errno;
	if (errno)
		return pu_fail_errno(error, "cannot open %s", path);
	return pu_fail(error,
		       pu_binary_state(place.binary) == PU_BINARY_DAMAGED ? PU_ERR_MALFORMED :
									    PU_ERR_IO,
		       "%s", pu_binary_problem(place.binary));
}

enum pu_status pu_symbolizer_lookup_location(struct pu_symbolizer *symbolizer,
					     const struct pu_location *location,
					     const struct pu_name **name, struct pu_error *error)
{
	return name_place(symbolizer, pu_place_of(location), name, error);
}
