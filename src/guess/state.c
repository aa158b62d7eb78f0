#include "guess/state.h"

#include "base/compiler.h"

struct pu_value pu_value_add(struct pu_value value, int64_t addend)
{
	int32_t *offset = &value.offsets[value.loads];

	if (value.base == PU_BASE_UNKNOWN || ckd_add(offset, *offset, addend))
		return pu_value_of(PU_BASE_UNKNOWN);
	return value;
}

struct pu_value pu_value_load(struct pu_value address)
{
	if (!pu_value_is_known(address) || address.loads == PU_MAX_LOADS)
		return pu_value_of(PU_BASE_UNKNOWN);
	address.loads++;
	return address;
}

bool pu_value_distance(struct pu_value a, struct pu_value b, int64_t *distance)
{
	if (a.base != b.base || a.base == PU_BASE_UNKNOWN || a.loads != b.loads)
		return false;
	for (unsigned i = 0; i < a.loads; i++)
		if (a.offsets[i] != b.offsets[i])
			return false;
	*distance = (int64_t)a.offsets[a.loads] - b.offsets[a.loads];
	return true;
}

bool pu_value_equals(struct pu_value a, struct pu_value b)
{
	int64_t distance;

	return pu_value_distance(a, b, &distance) && distance == 0;
}

struct pu_value pu_value_source(struct pu_value value)
{
	if (value.loads == 0 || value.offsets[value.loads] != 0)
		return pu_value_of(PU_BASE_UNKNOWN);
	value.loads--;
	return value;
}

void pu_state_init(struct pu_state *state, const struct pu_arch *arch)
{
	state->arch = arch;
	state->slot_count = state->lost_count = 0;
	for (unsigned column = 0; column < PU_MAX_COLUMNS; column++)
		state->registers[column] = pu_value_of(column);
}

static size_t find_slot(const struct pu_state *state, struct pu_value address)
{
	size_t i = 0;

	while (i < state->slot_count && !pu_value_equals(state->slots[i].address, address))
		i++;
	return i;
}

struct pu_value pu_state_load(const struct pu_state *state, struct pu_value address)
{
	size_t i = find_slot(state, address);

	return i < state->slot_count ? state->slots[i].content : pu_value_load(address);
}

/* Registers are saved before anything else is stored, so when slots run out the first ones stay. */
static void store(struct pu_state *state, struct pu_value address, struct pu_value content)
{
	size_t i = find_slot(state, address);

	if (address.base == PU_BASE_UNKNOWN || i == PU_MAX_SLOTS)
		return;
	state->slots[i] = (struct pu_slot){ address, content };
	state->slot_count += i == state->slot_count;
}

static void set(struct pu_state *state, unsigned column, struct pu_value value)
{
	if (column == state->arch->sp_column && value.base >= PU_BASE_UNKNOWN) {
		if (PU_BASE_LOST + state->lost_count < PU_BASE_UNKNOWN - 1)
			state->lost_count++;
		else
			state->slot_count = 0; /* The last name is used again. */
		value = pu_value_of(PU_BASE_LOST + state->lost_count);
	}
	if (column < PU_MAX_COLUMNS)
		state->registers[column] = value;
}

void pu_state_clobber(struct pu_state *state, uint64_t columns)
{
	for (; columns; columns &= columns - 1)
		set(state, pu_lowest_bit(columns), pu_value_of(PU_BASE_UNKNOWN));
}

static struct pu_value get(const struct pu_state *state, unsigned column, unsigned otherwise)
{
	return column < PU_MAX_COLUMNS ? state->registers[column] : pu_value_of(otherwise);
}

static struct pu_value sum(struct pu_value a, struct pu_value b, int sign)
{
	if (b.base == PU_BASE_ZERO)
		return pu_value_add(a, (int64_t)b.offsets[0] * sign);
	if (a.base == PU_BASE_ZERO && sign > 0)
		return pu_value_add(b, a.offsets[0]);
	return pu_value_of(PU_BASE_UNKNOWN);
}

static void apply_effect(struct pu_state *state, const struct pu_effect *effect)
{
	struct pu_value old = get(state, effect->column, PU_BASE_UNKNOWN);
	struct pu_value base = get(state, effect->base, PU_BASE_ZERO);
	struct pu_value address = pu_value_add(base, effect->offset);

	switch (effect->kind) {
	case PU_EFFECT_SET:
		set(state, effect->column, address);
		break;
	case PU_EFFECT_LOAD:
		set(state, effect->column, pu_state_load(state, address));
		break;
	case PU_EFFECT_STORE:
		store(state, address, old);
		break;
	case PU_EFFECT_ADD:
	case PU_EFFECT_SUBTRACT:
		set(state, effect->column, sum(old, base, effect->kind == PU_EFFECT_ADD ? 1 : -1));
		break;
	default:
		set(state, effect->column, pu_value_of(PU_BASE_UNKNOWN));
	}
}

void pu_state_apply(struct pu_state *state, const struct pu_instruction *instruction)
{
	for (size_t i = 0; i < instruction->effect_count; i++)
		apply_effect(state, &instruction->effects[i]);
	pu_state_clobber(state, instruction->clobbered);
}

void pu_state_call(struct pu_state *state)
{
	const struct pu_arch *arch = state->arch;

	pu_state_clobber(state, PU_COLUMNS(0, arch->column_count - 1) &
					~(arch->callee_saved | PU_BIT(arch->sp_column)));
}
