/*
 * Copying from one profile into another. A row is copied when it is first asked for, together with
 * the rows that it refers to, so the target gets only what is used. Both profiles are borrowed.
 */
#pragma once

#include "profile/profile.h"

enum copy_map {
	COPIED_STRINGS,
	COPIED_LIBS,
	COPIED_SOURCES,
	COPIED_FUNCS,
	COPIED_FRAMES,
	COPIED_STACKS,
	COPIED_ATTRIBUTES,
	COPIED_MAP_COUNT,
};

struct row_copier {
	struct profile *to;
	const struct profile *from;
	uint32_t *rows_plus_one[COPIED_MAP_COUNT]; /* by the row in `from`; 0 if not copied yet */
	struct u32_vec categories, schemas, series;
	struct u32_vec path;
};

/* Copies the categories, the marker schemas and the series. */
void row_copier_init(struct row_copier *copier, struct profile *to, const struct profile *from);
void row_copier_deinit(struct row_copier *copier);

/* Each takes something of `from`, and yields the same of `to`. None stays none. */
string_id copy_string(struct row_copier *copier, string_id id);
uint32_t copy_stack(struct row_copier *copier, uint32_t stack);
struct profile_sample copy_sample(struct row_copier *copier, struct profile_sample sample);
struct profile_marker copy_marker(struct row_copier *copier, struct profile_marker marker);
struct profile_process copy_process(struct row_copier *copier, struct profile_process process);
struct profile_fact copy_fact(struct row_copier *copier, struct profile_fact fact);

/* Copies the title, the machine's description, the clock, the range and its gaps. */
void copy_heading(struct row_copier *copier);

/* Drops every row, string and marker value that nothing refers to. All are renumbered. */
void profile_compact(struct profile *profile);
/* Renumbers likewise, with frames and functions in order of library and name, to compress well. */
void profile_sort_frames(struct profile *profile);
