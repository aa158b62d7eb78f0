#include "base/context.h"

#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
	MAX_MESSAGE_SIZE = 2048,
	KNOWN_FLAGS = PU_NO_DEMANGLE | PU_ANY_OWNER | PU_FULL_CFI_ONLY | PU_NO_FIELDS,
};

enum pu_status pu_copy_sized(void *ours, size_t our_size, const void *theirs,
			     struct pu_error *error)
{
	size_t their_size;

	memset(ours, 0, our_size);
	if (!theirs)
		return PU_OK;
	memcpy(&their_size, theirs, sizeof(their_size));
	if (!their_size || their_size % sizeof(their_size))
		return pu_fail(error, PU_ERR_INVALID, "a struct's size field is not its size");
	for (size_t i = our_size; i < their_size; i++)
		if (((const uint8_t *)theirs)[i])
			return pu_fail(error, PU_ERR_UNSUPPORTED,
				       "a field is set that needs a newer libperfunwind");
	memcpy(ours, theirs, PU_MIN(our_size, their_size));
	return PU_OK;
}

static bool own_string(struct pu_arena *arena, const char **string)
{
	if (!*string)
		return true;
	*string = pu_arena_strdup(arena, *string);
	return *string != nullptr;
}

static bool own_list(struct pu_arena *arena, const char *const **list)
{
	const char **copy;
	size_t count = 0;

	while (*list && (*list)[count])
		count++;
	copy = pu_arena_alloc(arena, (count + 1) * sizeof(*copy));
	if (!copy)
		return false;
	for (size_t i = 0; i < count; i++) {
		copy[i] = (*list)[i];
		if (!own_string(arena, &copy[i]))
			return false;
	}
	*list = copy;
	return true;
}

enum pu_status pu_context_init(struct pu_context *context, const struct pu_options *options,
			       struct pu_error *error)
{
	struct pu_options *own = &context->options;
	struct pu_arena *arena = &context->strings;
	enum pu_status status;

	*context = (struct pu_context){ .log_lock = PTHREAD_MUTEX_INITIALIZER };
	status = pu_copy_sized(own, sizeof(*own), options, error);
	if (status != PU_OK)
		return status;
	if (own->detail > PU_DETAIL_ADDRESSES || own->flags & ~(uint64_t)KNOWN_FLAGS)
		return pu_fail(error, PU_ERR_INVALID, "the options have an unknown detail or flag");
	if (own_string(arena, &own->symfs) && own_string(arena, &own->buildid_dir) &&
	    own_string(arena, &own->kallsyms) && own_string(arena, &own->arch) &&
	    own_list(arena, &own->binary_dirs) && own_list(arena, &own->debug_dirs))
		return PU_OK;
	pu_arena_free(arena);
	return pu_fail_nomem(error);
}

void pu_context_destroy(struct pu_context *context)
{
	pu_arena_free(&context->strings);
}

void pu_log(struct pu_context *context, enum pu_log_level level, const char *format, ...)
{
	char message[MAX_MESSAGE_SIZE];
	va_list arguments;

	if (!context->options.log)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	pthread_mutex_lock(&context->log_lock);
	context->options.log(context->options.log_data, level, message);
	pthread_mutex_unlock(&context->log_lock);
}

void *pu_out_of_memory(struct pu_context *context)
{
	context->out_of_memory = true;
	return nullptr;
}

enum pu_status pu_context_status(struct pu_context *context, struct pu_error *error)
{
	return context->out_of_memory ? pu_fail_nomem(error) : PU_OK;
}
