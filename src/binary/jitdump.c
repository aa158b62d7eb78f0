/* The records of a jitdump: see tools/perf/Documentation/jitdump-specification.txt in Linux. */
#include "base/cursor.h"
#include "binary/jit_files.h"

enum { MAGIC = 0x4a695444, HEADER_SIZE = 40, RECORD_HEADER_SIZE = 16, FLAG_COUNTER_TIMES = 1 };
enum { CODE_LOAD, CODE_MOVE, DEBUG_INFO, CODE_CLOSE, UNWINDING_INFO };
enum { MIN_LINE_SIZE = 17 };

static uint64_t to_nanoseconds(const struct pu_jitdump *dump,
			       const struct pu_time_conversion *conversion, uint64_t time)
{
	uint64_t shift;

	if (!dump->has_counter_times || !conversion->multiplier || conversion->shift > 63)
		return time;
	shift = conversion->shift;
	if (conversion->is_short)
		time = conversion->cycles + ((time - conversion->cycles) & conversion->mask);
	return conversion->zero + (time >> shift) * conversion->multiplier +
	       ((time & (PU_BIT(shift) - 1)) * conversion->multiplier >> shift);
}

static enum pu_status read_header(struct pu_jitdump *dump, struct pu_cursor *file)
{
	uint32_t magic = pu_cursor_u32(file);
	uint32_t size;

	file->swap = dump->swap = magic != MAGIC;
	pu_cursor_u32(file); /* The version. */
	size = pu_cursor_u32(file);
	pu_cursor_take(file, 12); /* The machine, padding and the process. */
	dump->header_time = pu_cursor_u64(file);
	dump->has_counter_times = pu_cursor_u64(file) & FLAG_COUNTER_TIMES;
	if (file->failed)
		return PU_OK;
	if ((dump->swap && bswap_32(magic) != MAGIC) || size < HEADER_SIZE)
		return PU_ERR_MALFORMED;
	dump->has_header = pu_cursor_take(file, size - HEADER_SIZE);
	return PU_OK;
}

static enum pu_status add(struct pu_jitdump *dump, struct pu_jit_index *functions,
			  struct pu_jit_function *function, uint64_t code_index)
{
	const struct pu_jit_function *added;

	if (!function->code.size)
		return PU_OK;
	function->code.eh_frame.vaddr = pu_jit_eh_frame_address(&function->code);
	dump->latest = added = pu_jit_index_add(functions, function);
	return added && pu_map_put_pointer(&dump->by_code_index, code_index, 0, added) ?
		       PU_OK :
		       PU_ERR_NOMEM;
}

static enum pu_status read_load(struct pu_jitdump *dump, struct pu_jit_index *functions,
				struct pu_cursor *body, uint64_t time)
{
	struct pu_jit_function function = dump->next;
	uint64_t code_index;

	dump->next = (struct pu_jit_function){};
	pu_cursor_take(body, 16); /* The process, the thread and the mapping's address. */
	function.time = time;
	function.code.swap = dump->swap;
	function.code.start = pu_cursor_u64(body);
	function.code.size = pu_cursor_u64(body);
	code_index = pu_cursor_u64(body);
	function.code.name = pu_cursor_string(body);
	if (body->failed)
		return PU_ERR_MALFORMED;
	/* Some runtimes leave the code out. */
	function.code.code = pu_cursor_take(body, function.code.size);
	if (function.line_base != function.code.start)
		function.lines_size = 0;
	return add(dump, functions, &function, code_index);
}

static enum pu_status read_move(struct pu_jitdump *dump, struct pu_jit_index *functions,
				struct pu_cursor *body, uint64_t time)
{
	const struct pu_jit_function *original;
	struct pu_jit_function moved;
	uint64_t start, code_index;

	pu_cursor_take(body, 24); /* As in a load, and the old address. */
	start = pu_cursor_u64(body);
	pu_cursor_u64(body); /* The size, which a move does not change. */
	code_index = pu_cursor_u64(body);
	if (body->failed)
		return PU_ERR_MALFORMED;
	original = pu_map_get_pointer(&dump->by_code_index, code_index, 0);
	if (!original)
		return PU_OK;
	moved = *original;
	moved.code.start = start;
	moved.time = time;
	return add(dump, functions, &moved, code_index);
}

static void read_debug_info(struct pu_jitdump *dump, struct pu_cursor *body)
{
	dump->next.line_base = pu_cursor_u64(body);
	pu_cursor_u64(body); /* The count. Padding is too short to be taken for an entry. */
	dump->next.lines = body->next;
	dump->next.lines_size = body->left;
}

/* The specification puts .eh_frame_hdr before .eh_frame; perf, V8 and CPython put it after. */
static void read_unwinding_info(struct pu_jitdump *dump, struct pu_cursor *body)
{
	uint64_t size = pu_cursor_u64(body);
	uint64_t header_size = pu_cursor_u64(body);
	const uint8_t *bytes;

	pu_cursor_u64(body); /* How much of it the process has in memory. */
	bytes = pu_cursor_take(body, size);
	if (!bytes || header_size >= size)
		return;
	/* A header starts with its version, 1; a CIE's length is a multiple of 4. */
	if (bytes[0] == 1)
		bytes += header_size;
	dump->next.code.eh_frame = (struct pu_section){ bytes, size - header_size, 0 };
}

static enum pu_status read_record(struct pu_jitdump *dump, struct pu_jit_index *functions,
				  uint32_t type, struct pu_cursor *body, uint64_t time)
{
	if (type == CODE_LOAD)
		return read_load(dump, functions, body, time);
	if (type == CODE_MOVE)
		return read_move(dump, functions, body, time);
	if (type == DEBUG_INFO)
		read_debug_info(dump, body);
	else if (type == UNWINDING_INFO)
		read_unwinding_info(dump, body);
	return PU_OK;
}

enum pu_status pu_jitdump_parse(struct pu_jitdump *dump, struct pu_jit_index *functions,
				const struct pu_time_conversion *conversion, const uint8_t *bytes,
				size_t size, size_t *used)
{
	struct pu_cursor file = pu_cursor_over(bytes, size, dump->swap);
	enum pu_status status = PU_OK;

	*used = 0;
	if (!dump->has_header) {
		status = read_header(dump, &file);
		dump->header_time = to_nanoseconds(dump, conversion, dump->header_time);
	}
	while (status == PU_OK && !file.failed) {
		uint32_t type, record_size;
		struct pu_cursor body;
		uint64_t time;

		*used = size - file.left;
		type = pu_cursor_u32(&file);
		record_size = pu_cursor_u32(&file);
		time = to_nanoseconds(dump, conversion, pu_cursor_u64(&file));
		if (!file.failed && record_size < RECORD_HEADER_SIZE)
			return PU_ERR_MALFORMED;
		body = pu_cursor_split(&file, record_size - RECORD_HEADER_SIZE);
		if (file.failed)
			break;
		if (!dump->first_time)
			dump->first_time = time;
		status = read_record(dump, functions, type, &body, time);
	}
	return status;
}

bool pu_jit_line(const struct pu_jit_code *code, uint64_t address, const char **file,
		 uint32_t *line)
{
	const struct pu_jit_function *function =
		PU_CONTAINER(code, const struct pu_jit_function, code);
	struct pu_cursor entries =
		pu_cursor_over(function->lines, function->lines_size, code->swap);
	uint64_t wanted = address - code->start + function->line_base;
	const char *name = "";
	uint64_t best = 0;

	while (entries.left >= MIN_LINE_SIZE) {
		uint64_t start = pu_cursor_u64(&entries);
		uint32_t number = pu_cursor_u32(&entries);
		const char *text;

		pu_cursor_u32(&entries); /* The discriminator. */
		text = pu_cursor_string(&entries);
		if (strcmp(text, "\xff") != 0) /* That stands for the previous name. */
			name = text;
		if (!entries.failed && start <= wanted && start >= best) {
			best = start;
			*file = name;
			*line = number;
		}
	}
	return best;
}
