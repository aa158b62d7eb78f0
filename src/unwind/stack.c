#include "unwind/stack.h"

enum {
	MAX_RED_ZONE = 512,
	MAX_SIGNAL_FRAME = 32 << 10, /* With AMX's registers it takes 11 KiB. */
	MAX_FRAME = 256 << 20,
};

enum pu_stop pu_stack_why_missing(const struct pu_stack *stack, uint64_t address)
{
	if (stack->was_left)
		return PU_STOP_OTHER_STACK;
	if (address < stack->start)
		return stack->start - address <= MAX_RED_ZONE ? PU_STOP_BELOW_SP :
								PU_STOP_OTHER_STACK;
	if (address - stack->start > MAX_FRAME)
		return PU_STOP_OTHER_STACK;
	return stack->is_full ? PU_STOP_COPY_EXHAUSTED : PU_STOP_PAGE_ABSENT;
}

bool pu_stack_read(const struct pu_stack *stack, uint64_t address, unsigned size, uint64_t *value,
		   enum pu_stop *why)
{
	struct pu_cursor cursor = pu_cursor_over(stack->bytes, stack->size, stack->swap);

	address = pu_wrap(address, stack->word_size);
	pu_cursor_take(&cursor, address - stack->start);
	*value = pu_cursor_uint(&cursor, size);
	if (cursor.failed)
		*why = pu_stack_why_missing(stack, address);
	return !cursor.failed;
}

bool pu_stack_advance(struct pu_stack *stack, struct pu_foothold callee, struct pu_foothold caller,
		      bool is_signal)
{
	if (caller.sp == callee.sp)
		return caller.pc != callee.pc;
	if (is_signal && caller.sp - callee.sp > MAX_SIGNAL_FRAME)
		stack->was_left = true;
	return is_signal || caller.sp > callee.sp;
}
