#include "binary/elf.h"

#include "base/cursor.h"
#include "base/once.h"
#include "binary/decompress.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
	COMPRESS_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which glibc has had only since 2.37. */
	MAX_SECTIONS = 1 << 20,
	MAX_NOTES_SIZE = 1 << 20,
	HEAD_SIZE = 4096,
};

/* Kept apart from libelf's headers, so that no lock is needed to find one. */
struct pu_elf_section {
	const char *name;
	uint64_t file_offset, size, vaddr, flags; /* The size is 0 if the file has no bytes. */
	struct pu_once decompression;
	uint8_t *plain;
	uint64_t plain_size;
};

/* libelf reads the header tables as it starts, so a mirror must have them by then. */
static bool load_headers(struct pu_elf *elf)
{
	const uint8_t *start = pu_image_range(&elf->image, 0, sizeof(Elf64_Ehdr));
	struct pu_cursor header;
	uint64_t segments_at, sections_at, segments_size, section_size, section_count;

	if (!start || memcmp(start, ELFMAG, SELFMAG) != 0)
		return false;
	elf->word_size = start[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	elf->swap = (start[EI_DATA] == ELFDATA2MSB) != PU_HOST_IS_BIG_ENDIAN;
	header = pu_cursor_over(start, sizeof(Elf64_Ehdr), elf->swap);
	pu_cursor_take(&header, offsetof(Elf64_Ehdr, e_machine));
	elf->machine = pu_cursor_u16(&header);
	pu_cursor_u32(&header); /* e_version */
	elf->entry_vaddr = pu_cursor_uint(&header, elf->word_size);
	segments_at = pu_cursor_uint(&header, elf->word_size);
	sections_at = pu_cursor_uint(&header, elf->word_size);
	pu_cursor_u64(&header); /* e_flags, e_ehsize, e_phentsize */
	segments_size = pu_cursor_u16(&header);
	segments_size *= elf->word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	pu_cursor_u16(&header); /* e_shentsize */
	section_size = elf->word_size == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	section_count = pu_cursor_u16(&header);
	/* A count that does not fit in the header is the first section's sh_size. */
	if (!section_count && sections_at &&
	    (start = pu_image_range(&elf->image, sections_at, section_size))) {
		header = pu_cursor_over(start, section_size, elf->swap);
		pu_cursor_take(&header, 8 + 3 * elf->word_size);
		section_count = pu_cursor_uint(&header, elf->word_size);
	}
	if (section_count > MAX_SECTIONS)
		return false;
	pu_image_range(&elf->image, sections_at, section_count * section_size);
	return !segments_size || pu_image_range(&elf->image, segments_at, segments_size);
}

static void load_notes(struct pu_elf *elf, uint64_t file_offset, uint64_t size)
{
	pu_image_range(&elf->image, file_offset, PU_MIN(size, MAX_NOTES_SIZE));
}

static bool read_segments(struct pu_elf *elf)
{
	struct pu_segment *segments;
	GElf_Phdr header;
	size_t count;

	if (elf_getphdrnum(elf->handle, &count) != 0 || count >= PN_XNUM)
		return false;
	elf->segments = segments = calloc(count + 1, sizeof(*segments));
	if (!segments)
		return pu_out_of_memory(elf->context);
	for (size_t i = 0; i < count && gelf_getphdr(elf->handle, i, &header); i++) {
		segments[elf->segment_count++] = (struct pu_segment){
			header.p_type,	header.p_flags,	 header.p_offset,
			header.p_vaddr, header.p_filesz, header.p_memsz,
		};
		if (header.p_type == PT_NOTE)
			load_notes(elf, header.p_offset, header.p_filesz);
	}
	return true;
}

/* Code can be unwound without sections, so damage here only leaves them out. */
static bool read_sections(struct pu_elf *elf)
{
	size_t count, names_index, names_size;
	const uint8_t *names;
	GElf_Shdr header;

	if (elf_getshdrnum(elf->handle, &count) != 0 || !count ||
	    elf_getshdrstrndx(elf->handle, &names_index) != 0 ||
	    !gelf_getshdr(elf_getscn(elf->handle, names_index), &header))
		return true;
	names = pu_image_range(&elf->image, header.sh_offset, header.sh_size);
	names_size = header.sh_size;
	if (!names || !names_size || names[names_size - 1])
		return true;
	elf->sections = calloc(count, sizeof(*elf->sections));
	if (!elf->sections)
		return pu_out_of_memory(elf->context);
	for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf->handle, i), &header); i++) {
		elf->sections[elf->section_count++] = (struct pu_elf_section){
			.name = header.sh_name < names_size ? (const char *)names + header.sh_name :
							      "",
			.file_offset = header.sh_offset,
			.size = header.sh_type == SHT_NOBITS ? 0 : header.sh_size,
			.vaddr = header.sh_addr,
			.flags = header.sh_flags,
		};
		if (header.sh_type == SHT_NOTE)
			load_notes(elf, header.sh_offset, header.sh_size);
	}
	return true;
}

static void read_build_id(struct pu_elf *elf)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(elf->handle, &id);

	if (size <= 0)
		return;
	elf->build_id = pu_build_id_from(id, size);
	elf->image.is_known_by_head =
		memmem(elf->image.bytes, PU_MIN(elf->image.size, HEAD_SIZE), id, size) != nullptr;
}

static void start_libelf()
{
	elf_version(EV_CURRENT);
}

static bool parse(struct pu_elf *elf)
{
	static pthread_once_t libelf_started = PTHREAD_ONCE_INIT;

	pthread_once(&libelf_started, start_libelf);
	if (!load_headers(elf))
		return false;
	errno = 0;
	elf->handle = elf_memory((char *)elf->image.bytes, elf->image.size);
	if (!elf->handle && errno == ENOMEM)
		pu_out_of_memory(elf->context);
	if (elf_kind(elf->handle) != ELF_K_ELF || !read_segments(elf) || !read_sections(elf))
		return false;
	read_build_id(elf);
	return true;
}

struct pu_elf *pu_elf_from_image(struct pu_context *context, const char *name,
				 struct pu_image image)
{
	size_t name_size = strlen(name) + 1;
	struct pu_elf *elf = calloc(1, sizeof(*elf) + name_size);

	if (!elf) {
		pu_image_destroy(&image);
		return pu_out_of_memory(context);
	}
	elf->path = memcpy(elf + 1, name, name_size);
	elf->context = context;
	elf->image = image;
	if (parse(elf))
		return elf;
	pu_elf_close(elf);
	return nullptr;
}

struct pu_elf *pu_elf_open(struct pu_context *context, struct pu_file *file, bool is_mirrored)
{
	struct pu_image image;

	if (!pu_image_init(&image, file, is_mirrored)) {
		/* A file can claim any size, so only a modest one shows that memory is short. */
		if (errno == ENOMEM && file->status.st_size <= INT32_MAX)
			pu_out_of_memory(context);
		pu_file_close(file);
		return nullptr;
	}
	pu_image_hold(&image, file->fd);
	file->fd = -1;
	return pu_elf_from_image(context, file->path, image);
}

void pu_elf_close(struct pu_elf *elf)
{
	if (!elf)
		return;
	for (size_t i = 0; i < elf->section_count; i++)
		free(elf->sections[i].plain);
	free(elf->sections);
	free((void *)elf->segments);
	elf_end(elf->handle);
	pu_image_destroy(&elf->image);
	free(elf);
}

/* Before SHF_COMPRESSED, a compressed .debug_x was called .zdebug_x. */
static bool is_gnu_compressed(const struct pu_elf_section *section)
{
	return strncmp(section->name, ".zdebug", strlen(".zdebug")) == 0;
}

static struct pu_elf_section *find_section(const struct pu_elf *elf, const char *name)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		struct pu_elf_section *section = &elf->sections[i];

		if (section->size &&
		    (strcmp(section->name, name) == 0 ||
		     (is_gnu_compressed(section) && strcmp(section->name + 2, name + 1) == 0)))
			return section;
	}
	return nullptr;
}

bool pu_elf_has_section(const struct pu_elf *elf, const char *name)
{
	return find_section(elf, name);
}

bool pu_elf_has_code(const struct pu_elf *elf)
{
	bool names_code = false;

	for (size_t i = 0; i < elf->section_count; i++)
		if (elf->sections[i].flags & SHF_EXECINSTR) {
			if (elf->sections[i].size)
				return true;
			names_code = true;
		}
	return !names_code;
}

/* Only a mirror can fail to give bytes that are within the file. */
static const uint8_t *load(struct pu_elf *elf, uint64_t offset, uint64_t size)
{
	const uint8_t *bytes = pu_image_range(&elf->image, offset, size);

	if (!bytes && pu_image_contains(&elf->image, offset, size) &&
	    !atomic_exchange(&elf->has_changed, true))
		pu_log(elf->context, PU_LOG_WARNING,
		       "%s changed while it was in use; what had not been read of it is lost",
		       elf->path);
	return bytes;
}

/* libelf would do this on one thread at a time, with no limit, and before 0.189 without zstd. */
static enum pu_status decompress(const struct pu_elf *elf, struct pu_elf_section *section,
				 const uint8_t *bytes)
{
	struct pu_cursor input = pu_cursor_over(bytes, section->size, elf->swap);
	uint32_t type = ELFCOMPRESS_ZLIB;

	if (section->flags & SHF_COMPRESSED) {
		type = pu_cursor_u32(&input);
		pu_cursor_take(&input, elf->word_size - sizeof(type));
		section->plain_size = pu_cursor_uint(&input, elf->word_size);
		pu_cursor_take(&input, elf->word_size);
	} else {
		input.swap = !PU_HOST_IS_BIG_ENDIAN;
		pu_cursor_take(&input, strlen("ZLIB"));
		section->plain_size = pu_cursor_u64(&input);
	}
	if (input.failed || (type != ELFCOMPRESS_ZLIB && type != COMPRESS_ZSTD))
		return PU_ERR_MALFORMED;
	return pu_decompress(type == COMPRESS_ZSTD ? PU_COMPRESSION_ZSTD : PU_COMPRESSION_ZLIB,
			     input.next, input.left, &section->plain, &section->plain_size);
}

static void report_decompression(const struct pu_elf *elf, const char *name, enum pu_status status)
{
	if (status == PU_ERR_NOMEM)
		pu_out_of_memory(elf->context);
	else if (status != PU_OK)
		pu_log(elf->context, PU_LOG_WARNING, "%s: the compressed section %s is %s",
		       elf->path, name,
		       status == PU_ERR_UNSUPPORTED ? "past the limit on decompressed size" :
						      "damaged");
}

bool pu_elf_section(struct pu_elf *elf, const char *name, struct pu_section *section)
{
	struct pu_elf_section *found = find_section(elf, name);
	const uint8_t *bytes = found ? load(elf, found->file_offset, found->size) : nullptr;

	if (!bytes)
		return false;
	if (!(found->flags & SHF_COMPRESSED) && !is_gnu_compressed(found)) {
		*section = (struct pu_section){ bytes, found->size, found->vaddr };
		return true;
	}
	if (pu_once_begin(&found->decompression)) {
		report_decompression(elf, name, decompress(elf, found, bytes));
		if (elf->image.kind == PU_IMAGE_MAPPED)
			pu_advise_pages((void *)bytes, found->size, MADV_DONTNEED);
		pu_once_end(&found->decompression);
	}
	if (found->plain)
		*section = (struct pu_section){ found->plain, found->plain_size, found->vaddr };
	return found->plain;
}

struct pu_elf *pu_elf_open_mini_debug(struct pu_elf *elf)
{
	static const char name[] = ".gnu_debugdata";
	struct pu_image image = { .kind = PU_IMAGE_ALLOCATED };
	struct pu_section packed;
	uint64_t size = 0;

	if (!pu_elf_section(elf, name, &packed))
		return nullptr;
	report_decompression(
		elf, name,
		pu_decompress(PU_COMPRESSION_XZ, packed.bytes, packed.size, &image.bytes, &size));
	image.size = size;
	return image.bytes ? pu_elf_from_image(elf->context, elf->path, image) : nullptr;
}

/* Up to `size` bytes from an address in a segment. A truncated file gives what it still has. */
static bool segment_bytes(struct pu_elf *elf, const struct pu_segment *segment, uint64_t vaddr,
			  uint64_t size, struct pu_section *section)
{
	uint64_t skipped = vaddr - segment->vaddr;
	const uint8_t *bytes;
	uint64_t offset;

	if (ckd_add(&offset, segment->file_offset, skipped) || offset >= elf->image.size)
		return false;
	size = PU_MIN(size, segment->file_size - skipped);
	size = PU_MIN(size, elf->image.size - offset);
	bytes = size ? load(elf, offset, size) : nullptr;
	if (bytes)
		*section = (struct pu_section){ bytes, size, vaddr };
	return bytes;
}

bool pu_elf_segment(struct pu_elf *elf, uint32_t type, struct pu_section *section)
{
	for (size_t i = 0; i < elf->segment_count; i++)
		if (elf->segments[i].type == type)
			return segment_bytes(elf, &elf->segments[i], elf->segments[i].vaddr,
					     UINT64_MAX, section);
	return false;
}

static bool loaded_bytes(struct pu_elf *elf, uint64_t vaddr, uint64_t size,
			 struct pu_section *section)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct pu_segment *segment = &elf->segments[i];

		if (segment->type == PT_LOAD && vaddr - segment->vaddr < segment->file_size)
			return segment_bytes(elf, segment, vaddr, size, section);
	}
	return false;
}

bool pu_elf_rest_of_segment(struct pu_elf *elf, uint64_t vaddr, struct pu_section *section)
{
	return loaded_bytes(elf, vaddr, UINT64_MAX, section);
}

size_t pu_elf_read(struct pu_elf *elf, uint64_t vaddr, void *buffer, size_t size)
{
	struct pu_section section;

	if (!loaded_bytes(elf, vaddr, size, &section))
		return 0;
	memcpy(buffer, section.bytes, section.size);
	return section.size;
}

bool pu_elf_code_vaddr(const struct pu_elf *elf, uint64_t file_offset, uint64_t *vaddr)
{
	bool is_found = false;

	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct pu_segment *segment = &elf->segments[i];

		if (segment->type != PT_LOAD ||
		    file_offset - segment->file_offset >= segment->file_size)
			continue;
		*vaddr = file_offset - segment->file_offset + segment->vaddr;
		is_found = true;
		if (segment->flags & PF_X)
			break;
	}
	return is_found;
}
