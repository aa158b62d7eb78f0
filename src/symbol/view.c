#include "symbol/view.h"

#include <setjmp.h>
#include <string.h>

/* libdw's handler for lack of memory takes no argument, and may not return. */
static thread_local jmp_buf *way_out;

[[gnu::noreturn]] static void leave_libdw()
{
	longjmp(*way_out, 1);
}

/* Only the byte order matters, as each unit states the size of its addresses. */
static void start_image(struct pu_view_image *image, bool swap)
{
	const uint64_t sections_offset = offsetof(struct pu_view_image, sections);
	const uint16_t section_count = PU_COUNT(image->sections), names_index = section_count - 1;
	uint8_t byte_order = PU_HOST_IS_BIG_ENDIAN != swap ? ELFDATA2MSB : ELFDATA2LSB;
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, byte_order,
			     EV_CURRENT },
		.e_shoff = pu_load_u64(&sections_offset, swap),
		.e_shnum = pu_load_u16(&section_count, swap),
		.e_shstrndx = pu_load_u16(&names_index, swap),
	};

	*image = (struct pu_view_image){ .header = header };
	memcpy(image->names, pu_dwarf_section_names, sizeof(image->names));
}

/* Every section starts out with the names for its bytes. NULL if memory has run out. */
static Elf_Scn *describe_section(Elf *elf, size_t index, uint32_t type)
{
	Elf_Scn *section = elf_getscn(elf, 1 + index);
	Elf64_Shdr *header = elf64_getshdr(section);

	if (!header)
		return nullptr;
	*header = (Elf64_Shdr){ .sh_name = index * PU_SECTION_NAME_SIZE,
				.sh_type = type,
				.sh_offset = offsetof(struct pu_view_image, names),
				.sh_size = sizeof(pu_dwarf_section_names) };
	return section;
}

/* libdw 0.188 takes a section's data, and 0.194 its raw data, which elf_newdata() cannot give. */
static bool lend_bytes(Elf_Scn *section, const struct pu_cursor *bytes)
{
	Elf_Data *raw = elf_rawdata(section, nullptr);
	Elf_Data *forms[] = { raw, elf_getdata(section, nullptr) };

	for (size_t i = 0; i < PU_COUNT(forms); i++) {
		if (!forms[i])
			return false;
		forms[i]->d_buf = (void *)bytes->next;
		forms[i]->d_size = bytes->left;
	}
	return true;
}

bool pu_dwarf_view_open(struct pu_dwarf_view *view, const struct pu_dwarf_sections *sections)
{
	view->info = sections->of[PU_DWARF_INFO];
	start_image(&view->image, view->info.swap);
	view->elf = elf_memory((char *)&view->image, sizeof(view->image));
	/* Asking for their data makes libelf heed where the names now are. */
	if (!elf_getdata(describe_section(view->elf, PU_DWARF_SECTION_COUNT, SHT_STRTAB), nullptr))
		return false;
	for (size_t i = 0; i < PU_DWARF_SECTION_COUNT; i++)
		if (!lend_bytes(describe_section(view->elf, i, SHT_PROGBITS), &sections->of[i]))
			return false;
	view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, nullptr);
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
		way_out = nullptr;
		return false;
	}
	function(data);
	way_out = nullptr;
	return true;
}

struct pu_cursor pu_dwarf_view_bytes_at(const struct pu_dwarf_view *view, const void *place)
{
	struct pu_cursor bytes = view->info;

	pu_cursor_take(&bytes, (uintptr_t)place - (uintptr_t)bytes.next);
	return bytes;
}
