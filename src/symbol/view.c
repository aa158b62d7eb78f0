#include "symbol/view.h"

#include <setjmp.h>

/* libdw's handler for lack of memory takes no argument, and may not return. */
static _Thread_local jmp_buf *way_out;

static bool add_section(Elf *elf, size_t name_index, uint32_t type, const void *bytes, size_t size)
{
	Elf_Scn *section = elf_newscn(elf);
	Elf64_Shdr *header = elf64_getshdr(section);
	Elf_Data *data = elf_newdata(section);

	if (!header || !data)
		return false;
	*header = (Elf64_Shdr){ .sh_name = name_index * PU_SECTION_NAME_SIZE,
				.sh_type = type,
				.sh_size = size };
	data->d_buf = (void *)bytes;
	data->d_size = size;
	return true;
}

static __attribute__((noreturn)) void leave_libdw(void)
{
	longjmp(*way_out, 1);
}

/* Only the byte order matters, as each unit states the size of its addresses. */
static struct pu_empty_elf empty_elf(bool swap)
{
	const uint64_t sections_offset = offsetof(struct pu_empty_elf, null_section);
	const uint16_t section_count = 1;
	uint8_t byte_order = PU_HOST_IS_BIG_ENDIAN != swap ? ELFDATA2MSB : ELFDATA2LSB;
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, byte_order,
			     EV_CURRENT },
		.e_shoff = pu_load_u64(&sections_offset, swap),
		.e_shnum = pu_load_u16(&section_count, swap),
	};

	return (struct pu_empty_elf){ .header = header };
}

bool pu_dwarf_view_open(struct pu_dwarf_view *view, const struct pu_dwarf_sections *sections)
{
	view->info = sections->of[PU_DWARF_INFO];
	view->image = empty_elf(view->info.swap);
	view->elf = elf_memory((char *)&view->image, sizeof(view->image));
	if (!view->elf || !add_section(view->elf, PU_DWARF_SECTION_COUNT, SHT_STRTAB,
				       pu_dwarf_section_names, sizeof(pu_dwarf_section_names)))
		return false;
	elf64_getehdr(view->elf)->e_shstrndx = 1;
	for (size_t i = 0; i < PU_DWARF_SECTION_COUNT; i++) {
		const struct pu_cursor *section = &sections->of[i];

		if (section->left &&
		    !add_section(view->elf, i, SHT_PROGBITS, section->next, section->left))
			return false;
	}
	view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
	if (view->dwarf)
		dwarf_new_oom_handler(view->dwarf, leave_libdw);
	return view->dwarf;
}

void pu_dwarf_view_close(struct pu_dwarf_view *view)
{
	dwarf_end(view->dwarf);
	elf_end(view->elf);
}

bool pu_dwarf_view_guard(void (*function)(void *data), void *data)
{
	jmp_buf here;

	way_out = &here;
	if (setjmp(here)) {
		way_out = NULL;
		return false;
	}
	function(data);
	way_out = NULL;
	return true;
}

struct pu_cursor pu_dwarf_view_bytes_at(const struct pu_dwarf_view *view, const void *place)
{
	struct pu_cursor bytes = view->info;

	pu_cursor_take(&bytes, (uintptr_t)place - (uintptr_t)bytes.next);
	return bytes;
}
