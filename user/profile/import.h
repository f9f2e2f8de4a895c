/*
 * Copying from one profile into another. A row is copied when it is first asked for, together with
 * the rows that it refers to, so the target gets only what is used. Both profiles are borrowed.
 */
#pragma once

#include "profile/profile.h"

enum import_map {
	IMPORT_STRINGS,
	IMPORT_LIBS,
	IMPORT_SOURCES,
	IMPORT_FUNCS,
	IMPORT_FRAMES,
	IMPORT_STACKS,
	IMPORT_MAP_COUNT,
};

struct import {
	struct profile *to;
	const struct profile *from;
	uint32_t *rows_plus_one[IMPORT_MAP_COUNT]; /* by the row in `from`; 0 if not copied yet */
	struct u32_vec categories, schemas;
	struct u32_vec path;
};

/* Copies the categories and the marker schemas. */
void import_init(struct import *import, struct profile *to, const struct profile *from);
void import_deinit(struct import *import);

/* Each takes something of `from`, and yields the same of `to`. None stays none. */
string_id import_string(struct import *import, string_id id);
uint32_t import_stack(struct import *import, uint32_t stack);
struct profile_marker import_marker(struct import *import, struct profile_marker marker);
struct profile_process import_process(struct import *import, struct profile_process process);
struct profile_fact import_fact(struct import *import, struct profile_fact fact);

/* Copies the title, the machine's description, the clock and the range. */
void import_heading(struct import *import);

/* Drops every row, string and marker value that nothing refers to. All are renumbered. */
void profile_compact(struct profile *profile);
/* Renumbers likewise, with frames and functions in order of library and name, to compress well. */
void profile_sort_frames(struct profile *profile);
