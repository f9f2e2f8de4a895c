#include "analysis/state.h"

#include <string.h>

#include "base/memory.h"

enum {
	WORD_BYTES = 8
};

static struct value constant(uint64_t number)
{
	return (struct value){ .symbol = SYMBOL_ZERO, .offset = number };
}

struct value symbols_opaque(struct symbols *symbols)
{
	return (struct value){ .symbol = symbols->next_opaque++ };
}

const struct memory_read *symbols_read_of(const struct symbols *symbols, struct value value)
{
	if (value.symbol < SYMBOL_FIRST_READ || value.symbol >= symbols->next_read)
		return NULL;
	return &symbols->reads[value.symbol];
}

const struct stack_move *symbols_move_of(const struct symbols *symbols, struct value value)
{
	uint32_t index = value.symbol - SYMBOL_FIRST_MOVE;

	return index < symbols->move_count ? &symbols->moves[index] : NULL;
}

static struct value add_read(struct symbols *symbols, struct memory_read read)
{
	if (symbols->next_read == ARRAY_SIZE(symbols->reads))
		return symbols_opaque(symbols);
	symbols->reads[symbols->next_read] = read;
	return (struct value){ .symbol = symbols->next_read++ };
}

struct value symbols_word_at(struct symbols *symbols, struct value address)
{
	uint64_t hash = address.offset / WORD_BYTES + address.symbol * 97ULL;
	uint16_t *recent = &symbols->recent_reads[hash % ARRAY_SIZE(symbols->recent_reads)];
	struct value word = { .symbol = *recent };
	const struct memory_read *read = symbols_read_of(symbols, word);

	if (read && !read->is_table_entry && value_equal(read->address, address))
		return word;
	if (address.symbol >= SYMBOL_FIRST_OPAQUE)
		return symbols_opaque(symbols);
	word = add_read(symbols, (struct memory_read){ .address = address });
	*recent = word.symbol;
	return word;
}

void state_start(struct state *state, struct symbols *symbols, const struct instruction_set *set)
{
	symbols->set = set;
	symbols->next_read = SYMBOL_FIRST_READ;
	symbols->move_count = 0;
	symbols->next_opaque = SYMBOL_FIRST_OPAQUE;
	memset(state, 0, offsetof(struct state, slots));
	for (uint32_t i = 0; i < REGISTER_LIMIT; i++)
		state->operands[i].symbol = i;
	state->operands[OPERAND_TEMPORARY] = symbols_opaque(symbols);
	state->compared = OPERAND_NONE;
}

void state_copy(struct state *to, const struct state *from)
{
	memcpy(to, from, offsetof(struct state, slots) + from->slot_count * sizeof(struct slot));
}

const struct slot *state_slot_at(const struct state *state, struct value address)
{
	for (uint32_t i = 0; i < state->slot_count; i++)
		if (value_equal(state->slots[i].address, address))
			return &state->slots[i];
	return NULL;
}

struct value state_load(const struct state *state, struct symbols *symbols, struct value address)
{
	const struct slot *slot = state_slot_at(state, address);

	return slot ? slot->value : symbols_word_at(symbols, address);
}

static void remove_slot(struct state *state, uint32_t index)
{
	state->slot_count--;
	memmove(&state->slots[index], &state->slots[index + 1],
		(state->slot_count - index) * sizeof(struct slot));
}

/* Forgets the words that start in `size_bytes` from `low`. */
static void remove_slots(struct state *state, struct value low, uint64_t size_bytes)
{
	for (uint32_t i = state->slot_count; i--;) {
		struct value address = state->slots[i].address;

		if (address.symbol == low.symbol && address.offset - low.offset < size_bytes)
			remove_slot(state, i);
	}
}

/* Only a register's value at the start, or a stack pointer, can matter to a rule. */
static bool may_matter(struct value value, struct value stack_pointer)
{
	return value.symbol < REGISTER_LIMIT || value.symbol == stack_pointer.symbol;
}

/* Frames are built first and spills come later, so the oldest slots are the ones to keep. */
static void make_room(struct state *state, struct value stack_pointer)
{
	uint32_t victim = SLOT_LIMIT - 1;

	while (victim && may_matter(state->slots[victim].value, stack_pointer))
		victim--;
	remove_slot(state, victim ?: SLOT_LIMIT - 1);
}

/* Words at different symbols are taken to be different words. */
static void store(struct state *state, struct symbols *symbols, struct value address,
		  struct value value, uint8_t size_bytes)
{
	struct value stack_pointer = state->operands[symbols->set->arch->stack_pointer];
	bool is_on_stack = address.symbol == stack_pointer.symbol;

	remove_slots(state, value_plus(address, 1 - WORD_BYTES), size_bytes + WORD_BYTES - 1);
	if (size_bytes != WORD_BYTES || !(is_on_stack || may_matter(value, stack_pointer)))
		return;
	if (state->slot_count == SLOT_LIMIT)
		make_room(state, stack_pointer);
	state->slots[state->slot_count++] = (struct slot){ address, value };
	if (is_on_stack && value.symbol < REGISTER_LIMIT && !value.offset)
		state->stored |= 1U << value.symbol;
}

static struct value read_operand(const struct state *state, uint8_t operand)
{
	return operand == OPERAND_NONE ? constant(0) : state->operands[operand];
}

static void write_operand(struct state *state, const struct symbols *symbols, uint8_t operand,
			  struct value value)
{
	if (operand == OPERAND_NONE)
		return;
	if (operand == symbols->set->arch->stack_pointer) {
		struct value old = state->operands[operand];
		int64_t rise = (int64_t)(value.offset - old.offset);

		if (value.symbol != old.symbol)
			state->frame_released = value.symbol < SYMBOL_FIRST_MOVE;
		else if (rise)
			state->frame_released = rise > 0;
		if (value.symbol == old.symbol && rise > 0)
			remove_slots(state, old, rise);
	}
	if (operand < REGISTER_LIMIT)
		state->across_call &= ~(1U << operand);
	state->operands[operand] = value;
}

/* The index of an effect, extended, shifted and perhaps negated. */
static struct value scaled_index(const struct state *state, struct symbols *symbols,
				 const struct effect *effect)
{
	struct value index = read_operand(state, effect->index);
	int32_t factor = (effect->kind == EFFECT_SUBTRACT ? -1 : 1) * (1 << effect->shift);
	bool is_arithmetic = effect->kind == EFFECT_ADD || effect->kind == EFFECT_SUBTRACT;
	uint8_t size_bytes = is_arithmetic ? effect->size_bytes : WORD_BYTES;
	const struct memory_read *read = symbols_read_of(symbols, index);

	if (index.symbol == SYMBOL_ZERO)
		return constant(number_extend(index.offset, size_bytes, effect->is_signed) *
				factor);
	if (factor == 1 && size_bytes == WORD_BYTES)
		return index;
	if (!read || !read->is_table_entry || read->factor != 1 || index.offset ||
	    size_bytes < read->size_bytes)
		return symbols_opaque(symbols);

	struct memory_read scaled = *read;

	scaled.factor = factor;
	if (size_bytes == read->size_bytes)
		scaled.is_signed = effect->is_signed;
	return add_read(symbols, scaled);
}

static struct value sum(const struct state *state, struct symbols *symbols,
			const struct effect *effect)
{
	struct value base = value_plus(read_operand(state, effect->base), effect->offset);

	if (effect->index == OPERAND_NONE)
		return base;

	struct value index = scaled_index(state, symbols, effect);

	if (index.symbol == SYMBOL_ZERO)
		return value_plus(base, (int64_t)index.offset);
	if (base.symbol == SYMBOL_ZERO)
		return value_plus(index, (int64_t)base.offset);
	base = symbols_opaque(symbols);
	base.is_sum = true;
	return base;
}

/* Whether the effect adds or subtracts a whole register of unknown value to the stack pointer. */
static bool moves_stack(const struct state *state, const struct symbols *symbols,
			const struct effect *effect)
{
	return effect->operand == symbols->set->arch->stack_pointer &&
	       effect->base == effect->operand && !effect->shift &&
	       effect->size_bytes == WORD_BYTES &&
	       read_operand(state, effect->index).symbol != SYMBOL_ZERO;
}

/* Some code aligns its frame by subtracting a computed size, which it later adds again. */
static struct value move_stack(const struct state *state, struct symbols *symbols,
			       const struct effect *effect)
{
	struct value from = value_plus(state->operands[effect->base], effect->offset),
		     by = state->operands[effect->index];
	const struct stack_move *earlier = symbols_move_of(symbols, from);
	bool is_down = effect->kind == EFFECT_SUBTRACT;
	struct value moved = { .offset = is_down ? from.offset - by.offset
						 : from.offset + by.offset };

	if (earlier && earlier->by == by.symbol && earlier->is_down != is_down) {
		moved.symbol = earlier->from;
		return moved;
	}
	if (symbols->move_count == ARRAY_SIZE(symbols->moves))
		return symbols_opaque(symbols);
	symbols->moves[symbols->move_count] =
		(struct stack_move){ from.symbol, by.symbol, is_down };
	moved.symbol = SYMBOL_FIRST_MOVE + symbols->move_count++;
	return moved;
}

static struct value load(const struct state *state, struct symbols *symbols,
			 const struct effect *effect)
{
	struct value base = read_operand(state, effect->base);
	struct value index = read_operand(state, effect->index);

	if (effect->index == OPERAND_NONE)
		return effect->size_bytes == WORD_BYTES
			       ? state_load(state, symbols, value_plus(base, effect->offset))
			       : symbols_opaque(symbols);
	if (base.symbol != SYMBOL_ZERO && !effect->shift)
		base = index;
	if (base.symbol != SYMBOL_ZERO)
		return symbols_opaque(symbols);
	return add_read(symbols, (struct memory_read){ .address = value_plus(base, effect->offset),
						       .is_table_entry = true,
						       .is_signed = effect->is_signed,
						       .size_bytes = effect->size_bytes,
						       .factor = 1 });
}

static struct value insert(struct value old, struct symbols *symbols, const struct effect *effect)
{
	uint64_t kept = old.offset & ~(0xffffULL << effect->shift);

	if (old.symbol != SYMBOL_ZERO)
		return symbols_opaque(symbols);
	return constant(kept | (uint64_t)effect->offset << effect->shift);
}

static void apply(struct state *state, struct symbols *symbols, const struct effect *effect)
{
	uint8_t operand = effect->operand;
	struct value old = read_operand(state, operand);

	switch (effect->kind) {
	case EFFECT_INSERT:
		write_operand(state, symbols, operand, insert(old, symbols, effect));
		break;
	case EFFECT_LOAD:
		write_operand(state, symbols, operand, load(state, symbols, effect));
		break;
	case EFFECT_STORE:
		/* An index may change from one round of a loop to the next. */
		if (effect->index == OPERAND_NONE)
			store(state, symbols, sum(state, symbols, effect),
			      operand == OPERAND_NONE ? symbols_opaque(symbols) : old,
			      effect->size_bytes);
		break;
	case EFFECT_COMPARE:
		state->compared = operand;
		state->compared_with = sum(state, symbols, effect);
		break;
	default:
		write_operand(state, symbols, operand,
			      moves_stack(state, symbols, effect)
				      ? move_stack(state, symbols, effect)
				      : sum(state, symbols, effect));
	}
}

static void clobber(struct state *state, struct symbols *symbols, uint32_t registers)
{
	for (; registers; registers &= registers - 1)
		write_operand(state, symbols, __builtin_ctz(registers), symbols_opaque(symbols));
}

void state_execute(struct state *state, struct symbols *symbols,
		   const struct instruction *instruction)
{
	for (unsigned int i = 0; i < instruction->effect_count; i++)
		apply(state, symbols, &instruction->effects[i]);
	clobber(state, symbols, instruction->clobbered);
}

/*
 * Other registers keep their values, whatever the ABI says. If later code depends on one, then the
 * callee is a helper that is known to preserve it; if none does, the value does no harm.
 */
void state_return_from_call(struct state *state, struct symbols *symbols, uint32_t clobbered)
{
	const struct instruction_set *set = symbols->set;

	state->across_call = ~(set->arch->callee_saved | 1U << set->arch->stack_pointer);
	clobber(state, symbols, clobbered);
	write_operand(state, symbols, set->link_register, (struct value){ .symbol = SYMBOL_LINK });
	state->frame_released = false;
	state->compared = OPERAND_NONE;
}
