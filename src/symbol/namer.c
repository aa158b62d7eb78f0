#include "symbol/namer.h"

#include "base/map.h"
#include "base/once.h"
#include "binary/symtab.h"
#include "symbol/demangle.h"
#include "symbol/kallsyms.h"

#include <stdalign.h>
#include <string.h>

enum { LANE_COUNT = 64, CACHE_LINE_SIZE = 64 };

/* What is kept for a binary. */
struct subject {
	struct pu_binary *binary;
	struct pu_once prepared;
	const struct pu_symtab *symtab;
	const char *_Atomic *symbol_names;  /* By a symbol's index, once it has been demangled. */
	const struct pu_kallsyms *kallsyms; /* NULL unless it says where the binary was. */
	uint64_t slide;
};

/* A thread takes a free lane for the length of a call, so threads do not wait for one another. */
struct lane {
	alignas(CACHE_LINE_SIZE) pthread_mutex_t lock;
	struct pu_arena arena;
	struct subject *recent;
};

struct shared_kallsyms {
	struct pu_once read;
	struct pu_kallsyms table;
};

struct pu_namer {
	struct lane lanes[LANE_COUNT];
	struct pu_context *context;
	pthread_mutex_t subjects_lock;
	struct pu_map subjects; /* By binary. */
	/* The kernel's names can come from a copy of any boot, which is much faster to read. */
	struct shared_kallsyms for_kernel, for_modules;
};

struct pu_namer *pu_namer_new(struct pu_context *context)
{
	struct pu_namer *namer = aligned_alloc(alignof(struct pu_namer), sizeof(*namer));

	if (namer)
		*namer = (struct pu_namer){ .context = context };
	return namer;
}

void pu_namer_free(struct pu_namer *namer)
{
	struct subject *subject;

	if (!namer)
		return;
	for (size_t i = 0; (subject = pu_map_next_pointer(&namer->subjects, &i));) {
		free(subject->symbol_names);
		free(subject);
	}
	for (size_t i = 0; i < LANE_COUNT; i++)
		pu_arena_free(&namer->lanes[i].arena);
	pu_map_free(&namer->subjects);
	pu_kallsyms_free(&namer->for_kernel.table);
	pu_kallsyms_free(&namer->for_modules.table);
	free(namer);
}

static struct subject *find_subject(struct pu_namer *namer, struct pu_binary *binary)
{
	struct subject *subject;

	pthread_mutex_lock(&namer->subjects_lock);
	subject = pu_map_get_pointer(&namer->subjects, (uintptr_t)binary, 0);
	if (!subject) {
		subject = calloc(1, sizeof(*subject));
		if (subject &&
		    pu_map_put_pointer(&namer->subjects, (uintptr_t)binary, 0, subject)) {
			subject->binary = binary;
		} else {
			free(subject);
			subject = pu_out_of_memory(namer->context);
		}
	}
	pthread_mutex_unlock(&namer->subjects_lock);
	return subject;
}

static void prepare_kernel(struct pu_namer *namer, struct subject *subject)
{
	struct shared_kallsyms *shared =
		subject->binary->reference_symbol ? &namer->for_kernel : &namer->for_modules;

	if (pu_once_begin(&shared->read)) {
		pu_kallsyms_read(&shared->table, subject->binary);
		pu_once_end(&shared->read);
	}
	if (pu_kallsyms_slide(&shared->table, subject->binary, &subject->slide))
		subject->kallsyms = &shared->table;
}

static void prepare_file(struct pu_namer *namer, struct subject *subject)
{
	const struct pu_symtab *symtab = pu_binary_symtab(subject->binary);

	subject->symbol_names = calloc(pu_symtab_count(symtab) + 1, sizeof(*subject->symbol_names));
	subject->symtab = subject->symbol_names ? symtab : pu_out_of_memory(namer->context);
}

static struct subject *prepared_subject(struct pu_namer *namer, struct pu_binary *binary)
{
	struct subject *subject = find_subject(namer, binary);

	if (subject && pu_once_begin(&subject->prepared)) {
		if (binary->module.kind == PU_MODULE_KERNEL)
			prepare_kernel(namer, subject);
		else
			prepare_file(namer, subject);
		pu_once_end(&subject->prepared);
	}
	return subject;
}

static bool has_subject(const struct pu_binary *binary)
{
	return binary->module.kind != PU_MODULE_JIT && !binary->is_kernel_function;
}

void pu_namer_prepare(struct pu_namer *namer, struct pu_binary *binary)
{
	if (namer->context->options.detail != PU_DETAIL_ADDRESSES && has_subject(binary))
		prepared_subject(namer, binary);
}

static struct lane *enter_lane(struct pu_namer *namer)
{
	for (size_t i = 0; i < LANE_COUNT; i++)
		if (!pthread_mutex_trylock(&namer->lanes[i].lock))
			return &namer->lanes[i];
	pthread_mutex_lock(&namer->lanes[0].lock);
	return &namer->lanes[0];
}

static const char *readable(struct pu_namer *namer, struct lane *lane, const char *name,
			    const char *suffix)
{
	size_t length, suffix_size = strlen(suffix) + 1;
	struct pu_demangled demangled;
	char *copy;

	if (!(namer->context->options.flags & PU_NO_DEMANGLE) && pu_demangle(name, &demangled)) {
		name = demangled.text;
		length = demangled.length;
	} else if (suffix[0]) {
		length = strlen(name);
	} else {
		return name;
	}
	copy = pu_arena_alloc(&lane->arena, length + suffix_size);
	if (!copy)
		return pu_out_of_memory(namer->context);
	memcpy(mempcpy(copy, name, length), suffix, suffix_size);
	return copy;
}

static const struct pu_name *make_name(struct pu_namer *namer, struct lane *lane,
				       struct pu_scope own, uint64_t offset)
{
	struct pu_name *name = pu_arena_alloc(&lane->arena, sizeof(*name) + sizeof(own));

	if (!name)
		return pu_out_of_memory(namer->context);
	*name = (struct pu_name){ own.function, offset, memcpy(name + 1, &own, sizeof(own)), 1 };
	return name;
}

static const struct pu_name *name_jit(struct pu_namer *namer, struct lane *lane,
				      const struct pu_place *place)
{
	const struct pu_jit_code *code = place->jit_code;
	struct pu_scope own = { 0 };

	if (!code)
		return NULL;
	own.function = readable(namer, lane, code->name, "");
	if (namer->context->options.detail == PU_DETAIL_LINES)
		pu_jit_line(code, place->location.elf_vaddr, &own.file, &own.line);
	return make_name(namer, lane, own, place->location.elf_vaddr - code->start);
}

static const struct pu_name *name_kernel(struct pu_namer *namer, struct lane *lane,
					 const struct pu_place *place)
{
	uint64_t address = place->location.elf_vaddr - lane->recent->slide;
	const struct pu_listed_symbol *symbol;

	if (!lane->recent->kallsyms)
		return NULL;
	symbol = pu_kallsyms_find(lane->recent->kallsyms, place->binary, address);
	if (!symbol)
		return NULL;
	return make_name(namer, lane,
			 (struct pu_scope){ .function = readable(namer, lane, symbol->name, "") },
			 address - symbol->vaddr);
}

static const struct pu_name *name_file(struct pu_namer *namer, struct lane *lane,
				       const struct pu_place *place)
{
	struct subject *subject = lane->recent;
	struct pu_scope own = { 0 };
	struct pu_symbol symbol;

	if (!place->has_elf_vaddr ||
	    !pu_symtab_find(subject->symtab, place->location.elf_vaddr, &symbol))
		return NULL;
	own.function = subject->symbol_names[symbol.index];
	if (!own.function) {
		own.function = readable(namer, lane, symbol.name, symbol.is_stub ? "@plt" : "");
		subject->symbol_names[symbol.index] = own.function;
	}
	return make_name(namer, lane, own, place->location.elf_vaddr - symbol.vaddr);
}

static const struct pu_name *name_in_lane(struct pu_namer *namer, struct lane *lane,
					  const struct pu_place *place)
{
	struct pu_binary *binary = place->binary;

	if (binary->module.kind == PU_MODULE_JIT)
		return name_jit(namer, lane, place);
	if (binary->is_kernel_function)
		return make_name(namer, lane, (struct pu_scope){ .function = binary->module.path },
				 place->location.elf_vaddr - place->location.function_vaddr);
	if (!lane->recent || lane->recent->binary != binary)
		lane->recent = prepared_subject(namer, binary);
	if (!lane->recent)
		return NULL;
	return binary->module.kind == PU_MODULE_KERNEL ? name_kernel(namer, lane, place) :
							 name_file(namer, lane, place);
}

const struct pu_name *pu_namer_name(struct pu_namer *namer, const struct pu_place *place)
{
	const struct pu_name *name;
	struct lane *lane;

	if (!place->binary || namer->context->options.detail == PU_DETAIL_ADDRESSES)
		return NULL;
	lane = enter_lane(namer);
	name = name_in_lane(namer, lane, place);
	pthread_mutex_unlock(&lane->lock);
	return name;
}
