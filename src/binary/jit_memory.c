/*
 * JIT code in a running process. A capture keeps no stacks, so it must unwind with what is known at
 * the time. But a perf map holds no code, and CPython leaves the end of its jitdump in a buffer.
 */
#include "binary/jit_files.h"

#include <string.h>

enum { MAX_COPIED_SIZE = 64 << 10, MAX_TWIN_SIZE = 64, MIN_PAGE_SIZE = 4 << 10 };

void pu_jit_copy_code(struct pu_jit *jit, struct pu_jit_function *function)
{
	struct pu_jit_code *code = &function->code;
	uint8_t *copy;

	/* Other threads read a function once it has been handed out, so there is one attempt. */
	if (function->is_code_sought)
		return;
	function->is_code_sought = true;
	if (code->code || code->size > MAX_COPIED_SIZE || jit->is_final)
		return;
	copy = pu_arena_alloc(&jit->twins.arena, code->size);
	if (!copy)
		pu_out_of_memory(jit->catalog->context);
	else if (pu_read_process(jit->pid, copy, code->size, code->start) == code->size)
		code->code = copy;
}

/* CPython gives each function a copy of one stub, and the same bytes unwind by the same table. */
struct pu_jit_function *pu_jit_find_twin(struct pu_jit *jit, uint64_t address)
{
	const struct pu_jit_code *model = jit->parser.latest ? &jit->parser.latest->code : nullptr;
	uint8_t window[2 * MAX_TWIN_SIZE];
	struct pu_jit_function twin = {};
	struct pu_jit_function *added;
	const uint8_t *found;
	uint64_t before;
	size_t size;

	if (!model || !model->code || model->size > MAX_TWIN_SIZE || jit->is_final)
		return nullptr;
	before = PU_MIN(model->size - 1, address % MIN_PAGE_SIZE);
	size = pu_read_process(jit->pid, window, before + model->size, address - before);
	found = memmem(window, size, model->code, model->size);
	if (!found)
		return nullptr;
	twin.code = *model;
	twin.code.name = "";
	twin.code.start = address - before + (found - window);
	twin.code.eh_frame.vaddr = pu_jit_eh_frame_address(&twin.code);
	added = pu_jit_index_add(&jit->twins, &twin);
	return added ? added : pu_out_of_memory(jit->catalog->context);
}
