#include "symbol/namer.h"

#include "base/map.h"
#include "base/once.h"
#include "binary/symtab.h"
#include "symbol/demangle.h"
#include "symbol/kallsyms.h"
#include "symbol/scopes.h"
#include "table/fde.h"

#include <string.h>

enum { LANE_COUNT = 64, CACHE_LINE_SIZE = 64 };

/* What is kept for a binary. */
struct subject {
	struct pu_binary *binary;
	struct pu_once prepared;
	/* For a file: */
	const struct pu_symtab *symtab;
	struct pu_dwarf *dwarf;
	struct pu_once fdes_found;
	struct pu_cfi fdes;
	/* For the kernel or a module: */
	const struct pu_kallsyms *kallsyms; /* NULL unless it says where the binary was. */
	uint64_t slide;
};

/* A thread takes a free lane for the length of a call, so threads do not wait for one another. */
struct lane {
	alignas(CACHE_LINE_SIZE) pthread_mutex_t lock;
	struct pu_context *context;
	struct pu_arena names;
	struct pu_demangler demangler;
	struct subject *subject; /* Of the last call, and most likely of the next. */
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

	if (!namer)
		return nullptr;
	*namer = (struct pu_namer){ .context = context };
	for (size_t i = 0; i < LANE_COUNT; i++)
		namer->lanes[i].context = context;
	return namer;
}

void pu_namer_free(struct pu_namer *namer)
{
	struct subject *subject;

	if (!namer)
		return;
	for (size_t i = 0; (subject = pu_map_next_pointer(&namer->subjects, &i));) {
		pu_dwarf_close(subject->dwarf);
		pu_cfi_free(&subject->fdes);
		free(subject);
	}
	for (size_t i = 0; i < LANE_COUNT; i++) {
		pu_arena_free(&namer->lanes[i].names);
		pu_demangler_free(&namer->lanes[i].demangler);
	}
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
		pu_kallsyms_read(&shared->table, namer->context, subject->binary);
		pu_once_end(&shared->read);
	}
	if (pu_kallsyms_slide(&shared->table, subject->binary, &subject->slide))
		subject->kallsyms = &shared->table;
}

static void prepare_file(struct pu_namer *namer, struct subject *subject)
{
	subject->symtab = pu_binary_symtab(subject->binary);
	if (namer->context->options.detail != PU_DETAIL_SYMBOLS)
		subject->dwarf = pu_dwarf_open(namer->context, subject->binary);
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

static const char *readable(struct lane *lane, const char *function)
{
	if (!function || lane->context->options.flags & PU_NO_DEMANGLE)
		return function;
	function = pu_demangle(&lane->demangler, function);
	return function ? function : pu_out_of_memory(lane->context);
}

static const char *stub_name(struct lane *lane, const char *target)
{
	static const char suffix[] = "@plt";
	size_t length = target ? strlen(target) : 0;
	char *name = target ? pu_arena_alloc(&lane->names, length + sizeof(suffix)) : nullptr;

	if (!name)
		return pu_out_of_memory(lane->context);
	memcpy(mempcpy(name, target, length), suffix, sizeof(suffix));
	return name;
}

/* The last scope's function is the symbol. */
static const struct pu_name *make_name(struct lane *lane, const struct pu_scope *scopes,
				       size_t count, uint64_t symbol_offset)
{
	struct pu_name *name =
		pu_arena_alloc(&lane->names, sizeof(*name) + count * sizeof(*scopes));

	if (!name)
		return pu_out_of_memory(lane->context);
	*name = (struct pu_name){ .symbol = scopes[count - 1].function,
				  .symbol_offset = symbol_offset,
				  .scopes = memcpy(name + 1, scopes, count * sizeof(*scopes)),
				  .scope_count = count };
	return name;
}

static const struct pu_name *name_jit(struct lane *lane, const struct pu_jit_code *code,
				      uint64_t address)
{
	struct pu_scope own = { .function = readable(lane, code->name) };

	if (!*code->name)
		return nullptr;
	if (lane->context->options.detail == PU_DETAIL_LINES)
		pu_jit_line(code, address, &own.file, &own.line);
	return make_name(lane, &own, 1, address - code->start);
}

static const struct pu_name *name_kernel(struct lane *lane, uint64_t runtime_addr)
{
	const struct subject *subject = lane->subject;
	struct pu_scope own = {};
	uint64_t offset;

	if (!subject->kallsyms)
		return nullptr;
	own.function = readable(lane, pu_kallsyms_find(subject->kallsyms, subject->binary,
						       runtime_addr - subject->slide, &offset));
	return own.function ? make_name(lane, &own, 1, offset) : nullptr;
}

/* A symbol without a size may be followed by functions whose symbols were stripped. */
static bool has_function_between(struct lane *lane, uint64_t start, uint64_t vaddr)
{
	struct subject *subject = lane->subject;

	if (pu_once_begin(&subject->fdes_found)) {
		if (!pu_cfi_from_eh_frame(&subject->fdes, pu_binary_elf(subject->binary)))
			pu_out_of_memory(lane->context);
		pu_once_end(&subject->fdes_found);
	}
	return pu_cfi_count_up_to(&subject->fdes, start) !=
	       pu_cfi_count_up_to(&subject->fdes, vaddr);
}

static const struct pu_name *name_file(struct lane *lane, uint64_t vaddr)
{
	struct pu_scope scopes[PU_MAX_SCOPES];
	struct pu_symbol symbol;
	bool has_symbol = pu_symtab_find(lane->subject->symtab, vaddr, &symbol) &&
			  !(symbol.is_sizeless && has_function_between(lane, symbol.vaddr, vaddr));
	size_t count;

	if (has_symbol && symbol.is_stub) {
		struct pu_scope own = { .function = stub_name(lane, readable(lane, symbol.name)) };

		return make_name(lane, &own, 1, vaddr - symbol.vaddr);
	}
	count = pu_dwarf_scopes(lane->subject->dwarf, vaddr, scopes);
	if (!has_symbol && count == 1 && !scopes[0].file)
		return nullptr;
	scopes[count - 1].function = has_symbol ? symbol.name : nullptr;
	for (size_t i = 0; i < count; i++)
		scopes[i].function = readable(lane, scopes[i].function);
	return make_name(lane, scopes, count, has_symbol ? vaddr - symbol.vaddr : 0);
}

static const struct pu_name *name_in_lane(struct pu_namer *namer, struct lane *lane,
					  const struct pu_place *place)
{
	struct pu_binary *binary = place->binary;
	uint64_t vaddr = place->location.elf_vaddr;

	if (binary->module.kind == PU_MODULE_JIT)
		return place->jit_code ? name_jit(lane, place->jit_code, vaddr) : nullptr;
	if (binary->is_kernel_function)
		return make_name(lane, &(struct pu_scope){ .function = binary->module.path }, 1,
				 vaddr - place->location.function_vaddr);
	if (!lane->subject || lane->subject->binary != binary)
		lane->subject = prepared_subject(namer, binary);
	if (!lane->subject)
		return nullptr;
	if (binary->module.kind == PU_MODULE_KERNEL)
		return name_kernel(lane, vaddr);
	return place->has_elf_vaddr ? name_file(lane, vaddr) : nullptr;
}

const struct pu_name *pu_namer_name(struct pu_namer *namer, const struct pu_place *place)
{
	const struct pu_name *name;
	struct lane *lane;

	if (!place->binary || namer->context->options.detail == PU_DETAIL_ADDRESSES)
		return nullptr;
	lane = enter_lane(namer);
	name = name_in_lane(namer, lane, place);
	pthread_mutex_unlock(&lane->lock);
	return name;
}
