/*
 * Stacks as pprof and OTLP write them: lists of locations, each of which is the frames of one
 * address. Only what a stack uses gets an id, and ids count from 1.
 */
#pragma once

#include "profile/profile.h"

/* A profile has no runtime addresses, so each mapping gets this much room. */
#define MAPPING_BYTES (UINT64_C(1) << 32)

struct locations {
	const struct profile *profile;
	struct table functions; /* of funcs; an id is a row plus one */
	struct table chains;
	struct u32_vec whole_chains; /* by id, less one */
	struct stack_end *stack_ends;
	struct byte_vec line;
};

void locations_init(struct locations *locations, const struct profile *profile);
void locations_deinit(struct locations *locations);

/* Appends a stack's ids to a packed list, innermost first. */
void locations_add_stack(struct locations *locations, uint32_t stack, struct byte_vec *ids);

static inline uint32_t locations_count(const struct locations *locations)
{
	return locations->whole_chains.count;
}

/* The outermost of a location's frames. */
const struct profile_frame *location_frame(const struct locations *locations, uint32_t id);
/* Adds a Line message for each frame, innermost first. Their functions get ids. */
void location_add_lines(struct locations *locations, uint32_t id, struct byte_vec *message,
			unsigned int field);

static inline const struct profile_func *locations_function(const struct locations *locations,
							    uint32_t id)
{
	return profile_func(locations->profile,
			    *(uint32_t *)table_row(&locations->functions, id - 1));
}

/* The fields of Line, which the two formats share. */
enum {
	LINE_FUNCTION_ID = 1,
	LINE_NUMBER = 2,
	LINE_COLUMN = 3,
};
