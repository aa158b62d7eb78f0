/* libdw splits the section into entries. Their augmentations are in the LSB, "Exception Frames". */
#include "table/fde.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
	FORMAT_MASK = 0x0f,
	BASE_MASK = 0x70,
	/* The only one that linkers write, and that the C runtime searches. */
	SEARCH_TABLE_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4,
	SEARCH_ENTRY_SIZE = 8,
};

static uint64_t wrap(const struct pu_cfi *cfi, uint64_t address)
{
	return cfi->word_size == 4 ? (uint32_t)address : address;
}

static uint64_t read_number(const struct pu_cfi *cfi, struct pu_cursor *cursor, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return pu_cursor_uint(cursor, cfi->word_size);
	case DW_EH_PE_uleb128:
		return pu_cursor_uleb(cursor);
	case DW_EH_PE_sleb128:
		return pu_cursor_sleb(cursor);
	case DW_EH_PE_udata2:
	case DW_EH_PE_udata4:
	case DW_EH_PE_udata8:
		return pu_cursor_uint(cursor, 1U << ((encoding & 7) - 1));
	case DW_EH_PE_sdata2:
	case DW_EH_PE_sdata4:
	case DW_EH_PE_sdata8:
		return pu_cursor_int(cursor, 1U << ((encoding & 7) - 1));
	default:
		pu_cursor_fail(cursor);
		return 0;
	}
}

static uint64_t read_pointer_in(const struct pu_cfi *cfi, const struct pu_section *section,
				struct pu_cursor *cursor, uint8_t encoding)
{
	uint64_t here = section->vaddr + (cursor->next - section->bytes);
	uint64_t value = read_number(cfi, cursor, encoding);

	if ((encoding & BASE_MASK) == DW_EH_PE_pcrel)
		return wrap(cfi, here + value);
	if (encoding & BASE_MASK)
		pu_cursor_fail(cursor);
	return wrap(cfi, value);
}

uint64_t pu_cfi_read_pointer(const struct pu_cfi *cfi, struct pu_cursor *cursor, uint8_t encoding)
{
	return read_pointer_in(cfi, &cfi->section, cursor, encoding);
}

/* As dwarf_next_cfi(), which keeps no state and so needs no lock. */
static int read_entry(const struct pu_cfi *cfi, Dwarf_Off offset, Dwarf_Off *next,
		      Dwarf_CFI_Entry *entry)
{
	const unsigned char ident[EI_NIDENT] = {
		[EI_CLASS] = cfi->word_size == 4 ? ELFCLASS32 : ELFCLASS64,
		[EI_DATA] = cfi->swap == PU_HOST_IS_BIG_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB,
	};
	Elf_Data data = { .d_buf = (void *)cfi->section.bytes, .d_size = cfi->section.size };

	*next = offset;
	if (offset >= cfi->section.size)
		return 1;
	return dwarf_next_cfi(ident, &data, cfi->is_eh_frame, offset, next, entry);
}

static struct pu_cursor cursor_between(const struct pu_cfi *cfi, const uint8_t *start,
				       const uint8_t *end)
{
	return pu_cursor_over(start, start < end ? end - start : 0, cfi->swap);
}

static bool read_augmentation(const Dwarf_CIE *cie, struct pu_fde *fde)
{
	struct pu_cursor data =
		pu_cursor_over(cie->augmentation_data, cie->augmentation_data_size, fde->cfi->swap);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		switch (*letter) {
		case 'R':
			fde->pointer_encoding = pu_cursor_u8(&data);
			break;
		case 'P':
			read_number(fde->cfi, &data, pu_cursor_u8(&data));
			break;
		case 'L':
			pu_cursor_u8(&data);
			break;
		case 'S':
			fde->is_signal = true;
			break;
		case 'z':
		case 'B': /* aarch64 signs return addresses with its other key. */
		case 'G': /* aarch64 tags the stack's memory. */
			break;
		default:
			return false;
		}
	}
	return !data.failed;
}

static bool read_fde(const struct pu_cfi *cfi, const Dwarf_FDE *raw, struct pu_fde *fde)
{
	struct pu_cursor body = cursor_between(cfi, raw->start, raw->end);
	Dwarf_CFI_Entry entry;
	const Dwarf_CIE *cie = &entry.cie;
	Dwarf_Off next;
	uint64_t size;

	if (read_entry(cfi, raw->CIE_pointer, &next, &entry) != 0 || !dwarf_cfi_cie_p(&entry))
		return false;
	*fde = (struct pu_fde){
		.cfi = cfi,
		.code_alignment = cie->code_alignment_factor,
		.data_alignment = cie->data_alignment_factor,
		.return_column = cie->return_address_register,
		.cie_program = cursor_between(cfi, cie->initial_instructions,
					      cie->initial_instructions_end),
	};
	if (!read_augmentation(cie, fde))
		return false;
	fde->start = pu_cfi_read_pointer(cfi, &body, fde->pointer_encoding);
	size = read_number(cfi, &body, fde->pointer_encoding);
	if (cie->augmentation[0] == 'z')
		pu_cursor_take(&body, pu_cursor_uleb(&body));
	fde->program = body;
	return !body.failed && size <= UINT32_MAX && !ckd_add(&fde->end, fde->start, size);
}

static int compare_positions(const void *left, const void *right)
{
	const struct pu_fde_position *a = left, *b = right;

	return a->start != b->start ? PU_COMPARE(a->start, b->start) :
				      PU_COMPARE(a->offset, b->offset);
}

static bool index_section(struct pu_cfi *cfi)
{
	for (Dwarf_Off offset = 0, next;; offset = next) {
		Dwarf_CFI_Entry entry;
		struct pu_fde fde;
		int result = read_entry(cfi, offset, &next, &entry);

		if (result > 0 || next <= offset)
			break;
		if (result < 0 || dwarf_cfi_cie_p(&entry) || !read_fde(cfi, &entry.fde, &fde))
			continue;
		/* Linkers leave the FDEs of discarded functions at address 0. */
		if (fde.start && fde.start < fde.end &&
		    !pu_array_push(&cfi->positions, (struct pu_fde_position){ fde.start, offset }))
			return false;
	}
	pu_array_sort(&cfi->positions, compare_positions);
	cfi->fde_count = cfi->positions.count;
	return true;
}

/* Takes the section's place, and the search table if there is one, from .eh_frame_hdr. */
static bool read_header(struct pu_cfi *cfi, struct pu_elf *elf)
{
	uint8_t version, section_encoding, count_encoding, table_encoding;
	struct pu_section header;
	struct pu_cursor cursor;
	uint64_t vaddr, count;

	if (!pu_elf_segment(elf, PT_GNU_EH_FRAME, &header))
		return false;
	cursor = pu_cursor_over(header.bytes, header.size, cfi->swap);
	version = pu_cursor_u8(&cursor);
	section_encoding = pu_cursor_u8(&cursor);
	count_encoding = pu_cursor_u8(&cursor);
	table_encoding = pu_cursor_u8(&cursor);
	vaddr = read_pointer_in(cfi, &header, &cursor, section_encoding);
	if (cursor.failed || version != 1)
		return false;
	/* The section is the tighter bound, but a file need not have section headers. */
	if (!(pu_elf_section(elf, ".eh_frame", &cfi->section) && cfi->section.vaddr == vaddr) &&
	    !pu_elf_rest_of_segment(elf, vaddr, &cfi->section))
		return false;

	count = read_number(cfi, &cursor, count_encoding);
	cfi->search_table = pu_cursor_take_array(&cursor, count, SEARCH_ENTRY_SIZE);
	cfi->search_base = header.vaddr;
	if (!cursor.failed && table_encoding == SEARCH_TABLE_ENCODING)
		cfi->fde_count = count;
	return true;
}

bool pu_cfi_from_eh_frame(struct pu_cfi *cfi, struct pu_elf *elf)
{
	*cfi = (struct pu_cfi){ .is_eh_frame = true,
				.swap = elf->swap,
				.word_size = elf->word_size };
	if (!read_header(cfi, elf) && !pu_elf_section(elf, ".eh_frame", &cfi->section))
		return true;
	return cfi->fde_count || index_section(cfi);
}

bool pu_cfi_from_debug_frame(struct pu_cfi *cfi, struct pu_elf *elf)
{
	*cfi = (struct pu_cfi){ .swap = elf->swap, .word_size = elf->word_size };
	return !pu_elf_section(elf, ".debug_frame", &cfi->section) || index_section(cfi);
}

bool pu_cfi_from_memory(struct pu_cfi *cfi, const struct pu_section *eh_frame, unsigned word_size,
			bool swap)
{
	*cfi = (struct pu_cfi){
		.section = *eh_frame, .is_eh_frame = true, .swap = swap, .word_size = word_size
	};
	return index_section(cfi);
}

void pu_cfi_free(struct pu_cfi *cfi)
{
	pu_array_free(&cfi->positions);
}

/* Each entry of the search table is two such fields: the function, and its FDE. */
static uint64_t search_field(const struct pu_cfi *cfi, size_t field)
{
	int32_t relative = pu_load_u32(cfi->search_table + field * 4, cfi->swap);

	return wrap(cfi, cfi->search_base + relative);
}

struct pu_fde_position pu_cfi_position(const struct pu_cfi *cfi, size_t index)
{
	if (cfi->positions.count)
		return cfi->positions.items[index];
	return (struct pu_fde_position){
		.start = search_field(cfi, 2 * index),
		.offset = search_field(cfi, 2 * index + 1) - cfi->section.vaddr,
	};
}

size_t pu_cfi_count_up_to(const struct pu_cfi *cfi, uint64_t vaddr)
{
	size_t below = 0;

	for (size_t count = cfi->fde_count; count; count /= 2)
		if (pu_cfi_position(cfi, below + count / 2).start <= vaddr)
			below += count - count / 2;
	return below;
}

bool pu_cfi_fde(const struct pu_cfi *cfi, size_t index, struct pu_fde *fde)
{
	struct pu_fde_position position = pu_cfi_position(cfi, index);
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	return read_entry(cfi, position.offset, &next, &entry) == 0 && !dwarf_cfi_cie_p(&entry) &&
	       read_fde(cfi, &entry.fde, fde) && fde->start == position.start;
}
