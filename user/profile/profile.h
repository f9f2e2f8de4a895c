/*
 * A profile in memory: the one resolved view that every writer takes and the reader yields. It
 * follows the Firefox Profiler's processed format, with rows where that has columns.
 *
 * Fields of type `string_id` index `strings`; other uint32_t references index the table that they
 * are named after. NO_INDEX means "none". Times count from `start_unix_ns`.
 *
 * A profile that was read from a file may have equal frames, and equal stacks, in several rows.
 */
#pragma once

#include "profile/sample.h"

/* profile_create() makes these; more may follow. */
enum category {
	CATEGORY_OTHER,
	CATEGORY_USER,
	CATEGORY_KERNEL,
	CATEGORY_IDLE,
	CATEGORY_LABEL,
	CATEGORY_BUILT_IN_COUNT,
};

struct profile_category {
	string_id name;
	string_id color;
	struct u32_vec subcategories; /* names; the first is "Other" */
};

/* The names of frames that stand for no code. */
#define FRAME_INCOMPLETE_PREFIX "[incomplete stack: "
#define FRAME_SLEEPING "[sleeping]"
#define FRAME_WAITING_FOR_IO "[waiting for I/O]"
#define FRAME_WAITING_FOR_CPU "[waiting for CPU]"
#define FRAME_OFF_CPU "[off the CPU]" /* where a file does not say why */

/* The rows of the interned tables. Each is its own key, so none has padding. */
struct profile_lib {
	string_id name;
	string_id path;
	string_id debug_path;
	string_id arch;
	string_id code_id; /* the build id in hex, or none */
	string_id breakpad_id;
	uint32_t link_address; /* of a program that is not position-independent, else 0 */
};

struct profile_source {
	string_id filename; /* the key */
	char *content;	    /* owned, valid UTF-8; NULL unless embedded */
};

struct profile_symbol {
	uint32_t lib;
	uint32_t relative_address;
	string_id name;
	uint32_t size_bytes; /* 0 if unknown */
};

enum {
	FUNC_IS_SCRIPT = 1,
	FUNC_RELEVANT_FOR_SCRIPT = 2
};

struct profile_func {
	string_id name;
	uint32_t lib; /* written as a resource */
	uint32_t source;
	uint32_t line; /* 0 if unknown */
	uint32_t flags;
};

struct profile_frame {
	uint32_t func;
	uint32_t lib;
	uint32_t relative_address; /* NO_INDEX if there is none */
	uint32_t symbol;
	uint32_t line, column; /* 0 if unknown */
	uint8_t category;
	uint8_t subcategory;
	uint16_t inline_depth;
};

struct profile_stack {
	uint32_t parent; /* an earlier row, or none for a root */
	uint32_t frame;
};

/* A pid or tid. The second holder of 100 in one profile has `reuse` 1, and is written "100.1". */
struct task_id {
	uint32_t number;
	uint32_t reuse;
};

/* `holders` is a table of struct task_id by number, with the id that each will next be given. */
static inline struct task_id next_holder(struct table *holders, uint32_t number)
{
	struct task_id *next = table_add(holders, &number, NULL);

	return (struct task_id){ number, next->reuse++ };
}

static inline struct task_id latest_holder(const struct table *holders, uint32_t number)
{
	const struct task_id *next = table_find(holders, &number);

	return (struct task_id){ number, next ? next->reuse - 1 : 0 };
}

/* A start or end that lies outside the profile. */
#define NO_TIME INT64_MIN

enum marker_phase {
	MARKER_INSTANT,
	MARKER_INTERVAL,
	MARKER_START,
	MARKER_END
};

/* One field of one marker. The field's `kind` picks the member. */
union marker_value {
	double number;	     /* NaN if absent */
	string_id string;    /* none if absent */
	struct task_id task; /* number 0 if absent */
};

enum field_kind {
	FIELD_NUMBER,
	FIELD_STRING,
	FIELD_PID,
	FIELD_TID
};

struct marker_field {
	string_id key;
	string_id label;
	string_id format; /* the client's name for it: "unique-string", "duration", "tid"... */
	enum field_kind kind;
};

enum {
	SHOW_IN_CHART = 1,
	SHOW_IN_TABLE = 2,
	SHOW_IN_TIMELINE = 4
};

struct marker_schema {
	string_id name;
	string_id description;
	string_id label; /* a template, used in the chart and in the table; or none */
	uint32_t display;
	VEC(struct marker_field) fields;
};

/* The schema of the instant that gives a process's command line, parent, cgroup and container. */
#define PROCESS_MARKER "Process"

struct profile_marker {
	int64_t start_ns, end_ns; /* 0 where the phase has none */
	string_id name;
	uint32_t schema;      /* none if the marker has no data */
	uint32_t first_value; /* in `marker_values`, followed by one for each further field */
	uint32_t stack;	      /* the cause, which may be another thread's stack */
	uint8_t phase;
	uint8_t category;
};

struct profile_process {
	struct task_id pid;
	uint64_t identity; /* equal in two profiles only for the same run of the same program */
	string_id name;
	string_id command_line; /* may be none */
	uint32_t attributes;	/* such as the two below */
	uint32_t parent_pid;	/* 0 if unknown */
	int64_t start_ns, end_ns;
};

#define ATTRIBUTE_CGROUP "cgroup"
#define ATTRIBUTE_CONTAINER "container"

struct profile_thread {
	struct task_id tid;
	uint64_t identity;
	uint32_t process;
	string_id name;
	bool is_main;
	bool is_cpu_track; /* repeats other threads' time, so totals leave it out */
	int64_t start_ns, end_ns;
	struct sample_vec samples; /* in order of time */
	VEC(struct profile_marker) markers;
};

static inline void thread_deinit(struct profile_thread *thread)
{
	vec_free(&thread->samples);
	vec_free(&thread->markers);
}

enum counter_kind {
	COUNTER_MEMORY, /* a point is the resident size in bytes */
	COUNTER_CPU,	/* a point is the CPU time used since the profile began, in ns */
	COUNTER_ENERGY, /* likewise of energy, in picowatt-hours, as clients want it */
};

#define PWH_PER_JOULE (1e12 / 3600)
/* An energy counter's process stands for a part of the machine, whose name follows this. */
#define ENERGY_TRACK_PREFIX "Power: "

struct counter_point {
	int64_t time_ns;
	int64_t level;
};

struct profile_counter {
	enum counter_kind kind;
	uint32_t process;
	VEC(struct counter_point) points;
};

/* One entry of `meta.extra`: settings and quality figures. */
struct profile_fact {
	string_id section;
	string_id label;
	string_id format; /* "string" for text; else "integer", "bytes", "duration", "percentage" */
	string_id text;	  /* none for a number */
	double number;
};

struct span {
	int64_t start_ns, end_ns;
};

struct span_vec VEC_OF(struct span);

/* The figures of the "Quality" section of the profile's facts that only the recorder knows. */
#define QUALITY_SECTION "Quality"
#define QUALITY_LOST_SAMPLES "Lost samples"
#define QUALITY_LOST_TIME "CPU time of lost samples"
#define QUALITY_LOST_EVENTS "Lost events"
#define QUALITY_WAITS_WITHOUT_MARKERS "Waits without markers"
/* Each is a sum, beside a fact "LABEL: NAME" for each name of a process that has a part in it. */
#define QUALITY_UNSAMPLED_TIME "CPU time without samples"
#define QUALITY_OVERSAMPLED_TIME "Sampled time that the kernel did not count"

/* The section of facts that holds the recording's settings, by their keys in a session file. */
#define SETTINGS_SECTION "Settings"
#define ADVICE_SECTION "Advice"
/* What the process that made the profile used, over its whole life. */
#define COST_SECTION "Profiler cost"
/* In the section "Recording", only of a profile whose samples have no true times. */
#define FACT_SAMPLE_TIMES "Times of samples"

/* What becomes of waits where the measure is CPU time. */
enum waits_role {
	WAITS_BESIDE, /* shown by the outputs that can set them apart */
	WAITS_LEFT_OUT,
	WAITS_ADDED, /* which makes wall time */
};

struct profile {
	string_id title;
	string_id arguments, system, cpu_name; /* each may be none */
	uint32_t cpu_count;
	int64_t start_unix_ns;	  /* a whole number of milliseconds */
	int64_t begin_ns, end_ns; /* the range shown */
	struct span_vec gaps;	  /* the parts of it in which nothing was recorded, in order */
	int64_t interval_ns;
	uint32_t measure; /* the series for outputs that show only one */
	enum waits_role waits;

	struct string_table strings;
	VEC(struct profile_category) categories;
	struct table libs, sources, symbols, funcs, frames, stacks, series, attributes;
	struct table blocks; /* see profile/heap.h */
	VEC(struct marker_schema) schemas;
	VEC(union marker_value) marker_values;
	VEC(struct profile_process) processes;
	VEC(struct profile_thread) threads;
	VEC(struct profile_counter) counters;
	VEC(struct profile_fact) facts;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);
DEFINE_CLEANUP(struct profile *, profile_destroy)

static inline string_id profile_intern(struct profile *profile, const char *text)
{
	return text ? string_table_intern(&profile->strings, text) : NO_INDEX;
}

/* NULL for none. */
static inline const char *profile_string(const struct profile *profile, string_id id)
{
	return id == NO_INDEX ? NULL : string_table_get(&profile->strings, id);
}

static inline bool profile_string_is(const struct profile *profile, string_id id, const char *text)
{
	return id != NO_INDEX && strcmp(profile_string(profile, id), text) == 0;
}

/* Defines the reader profile_ROW(profile, index) and the interner profile_add_ROW(profile, row). */
#define DEFINE_ROW(row, table)                                                                 \
	static inline const struct profile_##row *profile_##row(const struct profile *profile, \
								uint32_t index)                \
	{                                                                                      \
		return (const struct profile_##row *)profile->table.rows + index;              \
	}                                                                                      \
	static inline uint32_t profile_add_##row(struct profile *profile,                      \
						 struct profile_##row value)                   \
	{                                                                                      \
		return table_intern(&profile->table, &value, NULL);                            \
	}
DEFINE_ROW(lib, libs)
DEFINE_ROW(source, sources)
DEFINE_ROW(symbol, symbols)
DEFINE_ROW(func, funcs)
DEFINE_ROW(frame, frames)
DEFINE_ROW(stack, stacks)
DEFINE_ROW(series, series)
DEFINE_ROW(attributes, attributes)
#undef DEFINE_ROW

/* `each` points at each attribute of a set in turn. No set may be added meanwhile. */
#define attributes_for_each(each, profile, set)                                          \
	for (const struct profile_attributes *(each) = profile_attributes(profile, set); \
	     (each)->key != NO_INDEX; (each) = profile_attributes(profile, (each)->rest))

static inline const struct profile_frame *profile_leaf(const struct profile *profile,
						       uint32_t stack)
{
	return profile_frame(profile, profile_stack(profile, stack)->frame);
}

/* What tells functions of one name apart: a script's file, else the library's name; or none. */
static inline string_id profile_func_library(const struct profile *profile,
					     const struct profile_func *func)
{
	if ((func->flags & FUNC_IS_SCRIPT || func->lib == NO_INDEX) && func->source != NO_INDEX)
		return profile_source(profile, func->source)->filename;
	return func->lib == NO_INDEX ? NO_INDEX : profile_lib(profile, func->lib)->name;
}

/* Each finds the row of that name, or adds it. A profile has at most 256 categories. */
uint8_t profile_add_category(struct profile *profile, const char *name, const char *color);
uint8_t profile_add_subcategory(struct profile *profile, uint8_t category, const char *name);
/*
 * The set with `key`, which is UTF-8, added or changed. Equal sets are one row. For no value, or at
 * a limit, the set stays as it is.
 */
uint32_t profile_set_attribute(struct profile *profile, uint32_t set, const char *key,
			       string_id value);
/* The value, or none. */
string_id profile_attribute(const struct profile *profile, uint32_t set, const char *key);
/* A frame that stands for no code. */
uint32_t profile_add_label_frame(struct profile *profile, const char *name, uint8_t category,
				 uint32_t func_flags);
/* The stack itself if it ends in the reason for a wait, else with FRAME_OFF_CPU added. */
uint32_t profile_add_wait_stack(struct profile *profile, uint32_t stack);

void profile_add_text_fact(struct profile *profile, const char *section, const char *label,
			   const char *text);
void profile_add_number_fact(struct profile *profile, const char *section, const char *label,
			     const char *format, double number);
/* NULL if there is no such text. */
const char *profile_fact_text(const struct profile *profile, const char *section,
			      const char *label);

/* The kind of value that a field of this format holds. */
enum field_kind marker_field_kind(const char *format);

static inline bool profile_measures(const struct profile *profile, uint32_t series)
{
	return series == profile->measure ||
	       (series == SERIES_WAIT && profile->waits == WAITS_ADDED);
}

/* Whether an output that shows one measure shows this sample. */
static inline bool profile_shows(const struct profile *profile, const struct profile_sample *sample)
{
	return sample->stack != NO_INDEX && sample->value &&
	       (sample->series == profile->measure ||
		(sample->series == SERIES_WAIT && profile->measure == SERIES_CPU &&
		 profile->waits != WAITS_LEFT_OUT));
}

/* Outputs count time in sampling intervals, and all else in its unit. This is one such step. */
static inline uint64_t profile_step(const struct profile *profile, uint32_t series)
{
	return series_is_time(series) ? profile->interval_ns : 1;
}

/* By time. Rows of one time keep their order. */
void profile_sort_samples(struct sample_vec *samples);
/* Replaces each stack that a sample or marker refers to with new_stacks[stack]. */
void profile_remap_stacks(struct profile *profile, const uint32_t *new_stacks);
/* Removes the threads whose `process` is none, then empty processes and counters. */
void profile_drop_threads(struct profile *profile);
