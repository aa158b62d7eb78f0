/* Level 2 of the public interface: the walker, for callers that have their own samples. */
#include "base/error.h"
#include "unwind/walker.h"

struct pu_unwinder {
	struct pu_context context;
	const struct pu_arch *arch;
	struct pu_catalog *catalog;
	struct pu_sites *sites;
	struct pu_epochs epochs;
	pthread_mutex_t layouts_lock; /* To change a layout, as forks share their structure. */
};

struct pu_space {
	struct pu_unwinder *unwinder;
	struct pu_layout layout;
	int32_t pid;
	struct pu_binary *jit; /* Made when first needed. */
};

static enum pu_status start_unwinder(struct pu_unwinder *unwinder, struct pu_error *error)
{
	const char *arch = unwinder->context.options.arch;

	unwinder->arch = arch ? pu_arch_by_name(arch) : pu_arch_host();
	if (!unwinder->arch && arch)
		return pu_fail(error, PU_ERR_INVALID, "unknown architecture '%s'", arch);
	if (!unwinder->arch)
		return pu_fail(error, PU_ERR_UNSUPPORTED, "cannot unwind this architecture");
	pthread_mutex_init(&unwinder->layouts_lock, nullptr);
	unwinder->catalog = pu_catalog_new(&unwinder->context, nullptr, false);
	unwinder->sites = pu_sites_new(&unwinder->context);
	return unwinder->catalog && unwinder->sites ? PU_OK : pu_fail_nomem(error);
}

enum pu_status pu_unwinder_new(const struct pu_options *options, struct pu_unwinder **unwinder,
			       struct pu_error *error)
{
	enum pu_status status;

	*unwinder = calloc(1, sizeof(**unwinder));
	if (!*unwinder)
		return pu_fail_nomem(error);
	status = pu_context_init(&(*unwinder)->context, options, error);
	if (status == PU_OK)
		status = start_unwinder(*unwinder, error);
	if (status != PU_OK) {
		pu_unwinder_free(*unwinder);
		*unwinder = nullptr;
	}
	return status;
}

void pu_unwinder_free(struct pu_unwinder *unwinder)
{
	if (!unwinder)
		return;
	pu_sites_free(unwinder->sites);
	pu_catalog_free(unwinder->catalog);
	pu_context_destroy(&unwinder->context);
	free(unwinder);
}

uint64_t pu_unwinder_register_mask(const struct pu_unwinder *unwinder)
{
	return unwinder->arch->record_mask;
}

enum pu_status pu_space_new(struct pu_unwinder *unwinder, int32_t pid, struct pu_space **space,
			    struct pu_error *error)
{
	*space = malloc(sizeof(**space));
	if (!*space)
		return pu_fail_nomem(error);
	**space = (struct pu_space){ .unwinder = unwinder, .pid = pid };
	return PU_OK;
}

enum pu_status pu_space_fork(const struct pu_space *parent, int32_t pid, struct pu_space **space,
			     struct pu_error *error)
{
	struct pu_unwinder *unwinder = parent->unwinder;
	enum pu_status status = pu_space_new(unwinder, pid, space, error);

	if (!*space)
		return status;
	pthread_mutex_lock(&unwinder->layouts_lock);
	(*space)->layout = pu_layout_fork(&parent->layout, &unwinder->epochs);
	pthread_mutex_unlock(&unwinder->layouts_lock);
	return PU_OK;
}

void pu_space_free(struct pu_space *space)
{
	if (!space)
		return;
	pthread_mutex_lock(&space->unwinder->layouts_lock);
	pu_layout_free(&space->layout);
	pthread_mutex_unlock(&space->unwinder->layouts_lock);
	pu_binary_release(space->jit);
	free(space);
}

static struct pu_binary *mapped_binary(struct pu_space *space, const struct pu_mapping *mapping)
{
	struct pu_catalog *catalog = space->unwinder->catalog;
	const struct pu_mmap mmap = {
		.pid = space->pid,
		.tid = space->pid,
		.start = mapping->start,
		.length = mapping->length,
		.file_offset = mapping->file_offset,
		.path = mapping->path ? mapping->path : "[image]",
		.is_executable = true,
		.build_id = pu_build_id_from(mapping->build_id, mapping->build_id_size),
	};

	if (mapping->image)
		return pu_catalog_image(catalog, mmap.path, mapping->image, mapping->image_size);
	if (!pu_mmap_is_anonymous(&mmap))
		return pu_catalog_mapped(catalog, &mmap);
	if (!space->jit)
		space->jit = pu_catalog_jit(catalog, space->pid);
	return space->jit;
}

static enum pu_status map_region(struct pu_space *space, struct pu_region region,
				 struct pu_error *error)
{
	struct pu_unwinder *unwinder = space->unwinder;

	pthread_mutex_lock(&unwinder->layouts_lock);
	if (!pu_layout_map(&space->layout, &region, &unwinder->epochs))
		pu_out_of_memory(&unwinder->context);
	pthread_mutex_unlock(&unwinder->layouts_lock);
	return pu_context_status(&unwinder->context, error);
}

enum pu_status pu_space_map(struct pu_space *space, const struct pu_mapping *mapping,
			    struct pu_error *error)
{
	struct pu_mapping own;
	enum pu_status status = pu_copy_sized(&own, sizeof(own), mapping, error);
	struct pu_binary *binary;

	if (status != PU_OK)
		return status;
	if (!own.path && !own.image)
		return pu_fail(error, PU_ERR_INVALID, "a mapping needs a path or an image");
	if (own.build_id_size && !own.build_id)
		return pu_fail(error, PU_ERR_INVALID,
			       "a mapping's build id has a size but no bytes");
	binary = mapped_binary(space, &own);
	if (!binary)
		return pu_fail_nomem(error);
	status = map_region(space, pu_region_of(own.start, own.length, own.file_offset, binary),
			    error);
	if (binary != space->jit)
		pu_binary_release(binary);
	return status;
}

enum pu_status pu_space_unmap(struct pu_space *space, uint64_t start, uint64_t length,
			      struct pu_error *error)
{
	return map_region(space, pu_region_of(start, length, 0, nullptr), error);
}

enum pu_status pu_walker_new(struct pu_unwinder *unwinder, struct pu_walker **walker,
			     struct pu_error *error)
{
	*walker = pu_walker_create(unwinder->sites);
	return *walker ? PU_OK : pu_fail_nomem(error);
}

enum pu_status pu_walker_unwind(struct pu_walker *walker, const struct pu_space *space,
				const struct pu_snapshot *snapshot, struct pu_frame *frames,
				size_t capacity, size_t *count, enum pu_stop *stop,
				struct pu_error *error)
{
	struct pu_unwinder *unwinder = space->unwinder;
	struct pu_snapshot own;
	enum pu_status status = pu_copy_sized(&own, sizeof(own), snapshot, error);
	const struct pu_walk_input input = {
		.layout = &space->layout,
		.arch = pu_arch_of_task(unwinder->arch, own.abi),
		.register_mask = own.register_mask,
		.registers = (const uint8_t *)own.registers,
		.stack = own.stack,
		.stack_size = own.stack_size,
		.stack_room = own.stack_room,
	};

	*count = 0;
	if (status != PU_OK)
		return status;
	if (walker->cache.surveyor.sites != unwinder->sites)
		return pu_fail(error, PU_ERR_INVALID,
			       "the walker and the space have different unwinders");
	if ((own.abi && !own.registers) || (own.stack_size && !own.stack))
		return pu_fail(error, PU_ERR_INVALID,
			       "a snapshot lacks its registers or its stack");
	if (!own.abi)
		*stop = PU_STOP_NO_USER_STACK;
	else if (!input.arch)
		*stop = PU_STOP_UNKNOWN_ARCH;
	else
		*stop = pu_walk(walker, &input, frames, capacity, count);
	return pu_context_status(&unwinder->context, error);
}
