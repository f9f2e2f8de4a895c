/*
 * What to record and how, from defaults, a session file and flags, in rising order of precedence.
 * settings/catalog.c defines each setting; docs/settings.md is generated from it.
 *
 * A `struct settings` owns everything in it. Text that was not given is NULL. Once loaded, every
 * value is within its limits.
 */
#pragma once

#include "base/units.h"
#include "export/exporter.h"
#include "profile/labels.h"
#include "profile/rules.h"
#include "runtime/runtime.h"
#include "serve/http.h"
#include "store/store.h"
#include "symbol/symbolizer.h"

/* The command that the settings are for. It picks the defaults and the flags. */
enum settings_use {
	SETTINGS_FOR_RECORD = 1,
	SETTINGS_FOR_DAEMON = 2,
};

/* A process is selected if it matches any entry. */
struct process_selection {
	struct u32_vec pids;	   /* with their descendants */
	struct string_vec names;   /* globs */
	struct string_vec cgroups; /* paths, as typed */
};

struct target_settings {
	bool all; /* also set when nothing else is asked for; never set beside `include` */
	struct process_selection include, exclude;
	struct string_vec command;     /* if not empty, `items` ends in a NULL, as exec wants */
	struct string_vec environment; /* NAME=VALUE, added to the command's */
	char *directory;	       /* where the command runs */
};

struct sampling_settings {
	int64_t rate_hz;
	bool off_cpu;
	int64_t stack_size_bytes;  /* the most copied for one sample; need not be whole pages */
	int64_t buffer_size_bytes; /* 0 for automatic; need not be a power of two */
	int64_t readers;	   /* 0 for automatic */
	bool kernel_stacks;
	bool allow_unsafe_kernel;
	struct string_vec events; /* each once */
	bool responsiveness;
	int64_t stall_threshold_ns;
	bool heap;
	int64_t heap_interval_bytes;
};

/* Each entry has the right number of colons; a C++ symbol or a path may hold more. */
struct probe_settings {
	bool markers, attributes;
	struct string_vec usdt;	       /* BINARY:PROVIDER:NAME */
	struct string_vec functions;   /* BINARY:SYMBOL */
	struct string_vec tracepoints; /* GROUP:NAME */
};

struct counter_settings {
	bool memory, cpu, power;
};

struct track_settings {
	bool per_cpu, merge_by_name;
};

struct symbol_settings {
	enum symbol_detail detail;
	struct string_vec directories;
	bool debuginfod;
	int64_t debuginfod_timeout_ns;
	bool embed_sources;
};

struct runtime_settings {
	bool python, php, ruby, java, javascript, jit;
};

/* Fills a list that ends with NULL. */
static inline void list_disabled_runtimes(const struct runtime_settings *settings,
					  const struct runtime **list)
{
	if (!settings->python)
		*list++ = &runtime_python;
	if (!settings->php)
		*list++ = &runtime_php;
	if (!settings->ruby)
		*list++ = &runtime_ruby;
	if (!settings->java)
		*list++ = &runtime_hotspot;
	if (!settings->javascript)
		*list++ = &runtime_v8;
	*list = NULL;
}

/* A threshold of 0 is off. */
struct trigger_settings {
	int64_t cpu_percent;
	int64_t cpu_pressure_percent, memory_pressure_percent, io_pressure_percent;
	int64_t process_memory_bytes, memory_growth_bytes, memory_growth_period_ns;
	bool out_of_memory;
	struct string_vec services,
		cgroups; /* patterns; if both are empty, the machine is watched */
	int64_t before_ns, after_ns, cooldown_ns;
	int64_t rate_hz;
	bool heap;
	char *directory;
	int64_t max_size_bytes;
};

static inline bool triggers_watch_memory(const struct trigger_settings *settings)
{
	return settings->process_memory_bytes || settings->memory_growth_bytes;
}

static inline bool triggers_have_subjects(const struct trigger_settings *settings)
{
	return settings->services.count || settings->cgroups.count;
}

struct listen_settings {
	char *address, *token_file;
	struct http_tls tls; /* both files or neither */
	bool serves_page;
	struct string_vec page_hosts;
};

struct continuous_settings {
	int64_t window_ns;
	struct store_settings store;
	int64_t memory_bytes;
	char *control_socket;
	struct listen_settings listen;
	struct trigger_settings triggers;
	struct push_settings push;
};

struct settings {
	enum settings_use use;
	char *file; /* the session file, if any */
	bool file_has_continuous;

	char *name;
	struct target_settings targets;
	struct sampling_settings sampling;
	int64_t delay_ns;
	int64_t duration_ns; /* 0 for no limit */
	int64_t memory_limit_bytes;
	struct probe_settings probes;
	struct counter_settings counters;
	struct track_settings tracks;
	struct symbol_settings symbols;
	struct runtime_settings runtimes;
	struct string_vec outputs; /* at least one; see settings_expand_output() */
	bool quiet;
	struct label_vec labels;
	struct rule_vec attribute_rules;
	struct continuous_settings continuous;
};

/* The defaults. */
void settings_init(struct settings *settings, enum settings_use use);
/* Also for a zeroed struct, and after any of the calls below has failed. */
void settings_deinit(struct settings *settings);

/*
 * Initializes `settings` from the command line of `record` or `daemon`, and from the file that its
 * -c names. As argp does, exits after --help and on an unknown option.
 */
struct error *settings_from_arguments(struct settings *settings, enum settings_use use, int argc,
				      char **argv);
/* Initializes `settings` from a file alone, for whichever command the file was written for. */
struct error *settings_from_file(struct settings *settings, const char *path);
/* Replaces `labels` with those of a session file. A file that has none is an error. */
struct error *settings_load_labels(const char *path, struct label_vec *labels);

/* An output's name with {name}, {host}, {date} and {time} filled in. The caller frees it. */
char *settings_expand_output(const struct settings *settings, const char *output, int64_t unix_ns);
/* Adds the section "Settings", without environment values or a URL's credentials. */
void settings_add_facts(const struct settings *settings, struct profile *profile);
