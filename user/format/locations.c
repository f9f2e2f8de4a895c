#include "format/locations.h"

#include "codec/protobuf.h"

/* A frame, and the calls that were inlined into it. */
struct inline_chain {
	uint32_t inner; /* the chain so far, or none */
	uint32_t frame; /* the one that it was inlined into */
};

struct chain_row {
	struct inline_chain key;
	uint32_t location_id; /* 0 until it is a whole location */
};

/* The location that a stack ends in, and the stack that leads there. */
struct stack_end {
	uint32_t location_id;
	uint32_t caller;
};

void locations_init(struct locations *locations, const struct profile *profile)
{
	*locations = (struct locations){
		.profile = profile,
		.functions = TABLE_INIT(uint32_t, uint32_t),
		.chains = TABLE_INIT(struct inline_chain, struct chain_row),
		.stack_ends = xcalloc(profile->stacks.count, sizeof(struct stack_end)),
	};
}

void locations_deinit(struct locations *locations)
{
	table_deinit(&locations->functions);
	table_deinit(&locations->chains);
	vec_free(&locations->whole_chains);
	free(locations->stack_ends);
	vec_free(&locations->line);
}

static bool is_inlined_into(const struct profile_frame *frame, const struct profile_frame *caller)
{
	return frame->inline_depth > caller->inline_depth && frame->lib == caller->lib &&
	       frame->relative_address == caller->relative_address;
}

static struct stack_end find_stack_end(struct locations *locations, uint32_t stack)
{
	const struct profile *profile = locations->profile;
	struct inline_chain key = { .inner = NO_INDEX };

	do {
		key.frame = profile_stack(profile, stack)->frame;
		key.inner = table_intern(&locations->chains, &key, NULL);
		stack = profile_stack(profile, stack)->parent;
	} while (stack != NO_INDEX &&
		 is_inlined_into(profile_frame(profile, key.frame), profile_leaf(profile, stack)));
	struct chain_row *chain = table_row(&locations->chains, key.inner);

	if (!chain->location_id) {
		vec_push(&locations->whole_chains, key.inner);
		chain->location_id = locations->whole_chains.count;
	}
	return (struct stack_end){ chain->location_id, stack };
}

void locations_add_stack(struct locations *locations, uint32_t stack, struct byte_vec *ids)
{
	while (stack != NO_INDEX) {
		struct stack_end *end = &locations->stack_ends[stack];

		if (!end->location_id)
			*end = find_stack_end(locations, stack);
		protobuf_varint(ids, end->location_id);
		stack = end->caller;
	}
}

static const struct chain_row *chain_of(const struct locations *locations, uint32_t id)
{
	return table_row(&locations->chains, locations->whole_chains.items[id - 1]);
}

const struct profile_frame *location_frame(const struct locations *locations, uint32_t id)
{
	return profile_frame(locations->profile, chain_of(locations, id)->key.frame);
}

/* A chain is no longer than a frame's inline depth can count. */
static void add_lines(struct locations *locations, const struct chain_row *chain,
		      struct byte_vec *message, unsigned int field)
{
	const struct profile_frame *frame = profile_frame(locations->profile, chain->key.frame);

	if (chain->key.inner != NO_INDEX)
		add_lines(locations, table_row(&locations->chains, chain->key.inner), message,
			  field);
	protobuf_number(&locations->line, LINE_FUNCTION_ID,
			table_intern(&locations->functions, &frame->func, NULL) + 1);
	protobuf_number(&locations->line, LINE_NUMBER, frame->line);
	protobuf_number(&locations->line, LINE_COLUMN, frame->column);
	protobuf_nest(message, field, &locations->line);
}

void location_add_lines(struct locations *locations, uint32_t id, struct byte_vec *message,
			unsigned int field)
{
	add_lines(locations, chain_of(locations, id), message, field);
}
