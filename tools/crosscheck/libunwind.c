/* libunwind's remote API, with an address space and a large cache for each process. */
#include "contender.h"

#include <dwarf.h>
#include <elf.h>
#include <libunwind.h>
#include <string.h>

enum { CACHED_ROWS = 1 << 14 };

/* Exported for remote unwinders, though no header declares it. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *info, int need_unwind_info, void *arg);

struct walk {
	const struct sample *sample;
	struct pu_section tables; /* The segment last searched, at its run-time address. */
};

/* .eh_frame_hdr as every linker writes it. */
struct index_header {
	uint8_t version, frame_encoding, count_encoding, table_encoding;
	int32_t frame;
	uint32_t count;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int need_unwind_info, void *arg)
{
	struct walk *walk = arg;
	const struct mapping *mapping = process_find(walk->sample->process, ip);
	unw_dyn_info_t table = { .format = UNW_INFO_FORMAT_REMOTE_TABLE };
	struct index_header header;
	struct pu_section index;

	if (!mapping || !mapping->elf || !pu_elf_segment(mapping->elf, PT_GNU_EH_FRAME, &index) ||
	    index.size < sizeof(header))
		return -UNW_ENOINFO;
	memcpy(&header, index.bytes, sizeof(header));
	if (header.count_encoding != DW_EH_PE_udata4 ||
	    header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return -UNW_ENOINFO;
	if (pu_elf_rest_of_segment(mapping->elf, index.vaddr + PU_MIN(header.frame, 0),
				   &walk->tables))
		walk->tables.vaddr += mapping->bias;
	table.start_ip = mapping->start;
	table.end_ip = mapping->end;
	table.u.rti.segbase = index.vaddr + mapping->bias;
	table.u.rti.table_data = table.u.rti.segbase + sizeof(header);
	table.u.rti.table_len = header.count * 2 * sizeof(int32_t) / sizeof(unw_word_t);
	return search_unwind_table(space, ip, &table, info, need_unwind_info, arg);
}

static void put_unwind_info(unw_addr_space_t, unw_proc_info_t *, void *)
{
}

static int get_dyn_info_list_addr(unw_addr_space_t, unw_word_t *, void *)
{
	return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t, unw_word_t address, unw_word_t *value, int write, void *arg)
{
	const struct walk *walk = arg;
	uint64_t offset = address - walk->tables.vaddr, word;

	if (!write && offset < walk->tables.size && walk->tables.size - offset >= sizeof(*value))
		memcpy(value, walk->tables.bytes + offset, sizeof(*value));
	else if (!write && sample_word(walk->sample, address, &word))
		*value = word;
	else
		return -UNW_EINVAL;
	return 0;
}

/* On 64-bit machines libunwind numbers registers as DWARF does. */
static int access_reg(unw_addr_space_t, unw_regnum_t number, unw_word_t *value, int write,
		      void *arg)
{
	const struct sample *sample = ((const struct walk *)arg)->sample;
	uint64_t word;

	if (write || !sample_register(sample, number, &word))
		return -UNW_EBADREG;
	*value = word;
	return 0;
}

static void *attach(const struct process *)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.put_unwind_info = put_unwind_info,
		.get_dyn_info_list_addr = get_dyn_info_list_addr,
		.access_mem = access_mem,
		.access_reg = access_reg,
	};
	unw_addr_space_t space = unw_create_addr_space(&accessors, 0);

	need_memory(space && unw_set_caching_policy(space, UNW_CACHE_GLOBAL) == 0 &&
		    unw_set_cache_size(space, CACHED_ROWS, 0) == 0);
	return space;
}

static void detach(void *space)
{
	unw_destroy_addr_space(space);
}

static void unwind(void *space, const struct sample *sample, struct stack *stack)
{
	struct walk walk = { .sample = sample };
	unw_cursor_t cursor;
	unw_word_t ip;

	stack->count = 0;
	if (unw_init_remote(&cursor, space, &walk) != 0)
		return;
	do {
		if (unw_get_reg(&cursor, UNW_REG_IP, &ip) != 0)
			return;
		stack->addresses[stack->count++] = ip;
	} while (stack->count < MAX_FRAMES && unw_step(&cursor) > 0);
}

const struct contender libunwind_contender = { "libunwind", attach, detach, unwind };
