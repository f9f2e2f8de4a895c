/* The kinds of marker that a recording makes, with their schemas, and adding one to a thread. */
#pragma once

#include "model/chunk.h"

/* Each comment lists the kind's values, in order. */
enum marker_kind {
	MARKER_PROCESS,	 /* command line, parent pid, cgroup, container */
	MARKER_EXIT,	 /* status */
	MARKER_AWAKE,	 /* CPU */
	MARKER_RUNNABLE, /* reason */
	MARKER_BLOCKED,	 /* reason */
	MARKER_WAKEUP,	 /* enum wakeup_value */
	MARKER_LOSS,	 /* samples, other events */
	MARKER_USER,	 /* text, note */
	MARKER_CALL,	 /* text, note */
	MARKER_PROBE,	 /* text, note */
	MARKER_STALL,	 /* note */
	MARKER_RUN,	 /* enum run_value; only on shared tracks */
	MARKER_KIND_COUNT,
	MARKER_PLAIN = MARKER_KIND_COUNT, /* none */
};

enum {
	PROCESS_PARENT = 1
};

#define PROCESS_START_NAME "Process start"
#define PROCESS_EXIT_NAME "Process exit"
/* In the status of an exit that it caused. */
#define OOM_KILLER "the out-of-memory killer"

enum run_value {
	RUN_STATUS,
	RUN_PID,
	RUN_PARENT,
	RUN_COMMAND_LINE,
	RUN_VALUE_COUNT
};

enum wakeup_value {
	WAKEUP_WAKER_NAME,
	WAKEUP_WAKER_TID
};

#define WAKER_INTERRUPT "interrupt"

/* Gives a new profile the collector's schemas, so that a kind is also its schema's row. */
void markers_add_schemas(struct profile *profile);
/* For any other profile. Each yields the schema's row; none if its fields are not the kind's. */
uint32_t markers_find_schema(const struct profile *profile, enum marker_kind kind);
uint32_t markers_add_schema(struct profile *profile, enum marker_kind kind);

struct new_marker {
	enum marker_kind kind;
	const char *name;
	int64_t start_ns;
	int64_t end_ns; /* NO_TIME for an instant */
	uint32_t stack;
	union marker_value values[4];
};

void chunk_add_marker(struct chunk *chunk, uint32_t thread, const struct new_marker *marker);

static inline union marker_value text_value(struct chunk *chunk, const char *text)
{
	return (union marker_value){ .string = profile_intern(chunk->profile, text) };
}
