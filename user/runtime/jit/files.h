/*
 * The files in which a process names the code that it generates: a jitdump, which it maps so as to
 * be noticed, and /tmp/perf-PID.map. Either may be written late, so they are held open and read
 * when a chunk is finished. The process's /tmp is held too, in case the map appears only at exit.
 */
#pragma once

#include "process/mapping.h"
#include "runtime/jit/counter.h"
#include "runtime/jit/unwind_data.h"
#include "runtime/runtime.h"

/* A file had this size whenever we looked, from the first time to the last. */
struct sighting {
	uint64_t size_bytes;
	int64_t first_ns, last_ns;
};

struct jit_file {
	int fd; /* -1 if there is none */
	VEC(struct sighting) sightings;
};

/* Times are on the events' clock unless they say otherwise. */
struct jit_files {
	const struct runtime *runtime; /* may be NULL */
	bool lacks_stack_flag, lacks_keeping_flag;
	struct jit_file dump, map;
	struct jit_unwind_data unwind_data; /* empty in a copy */
	int tmp_fd;
	uint32_t own_pid; /* in the process's namespace */
	uint32_t uid;
	int64_t clock_offset_ns; /* how far its clock is ahead */
	int64_t start_unix_ns, end_unix_ns;
	int64_t polled_ns, described_ns;
	struct counter_reading counter; /* from when the sightings begin */
};

/* `tid` is any live thread of the process. */
struct jit_files *jit_files_create(uint32_t tid, int64_t start_unix_ns);
void jit_files_set_runtime(struct jit_files *files, uint32_t tid, const struct runtime *runtime);
/* With descriptors of its own, for another thread. */
struct jit_files *jit_files_copy(const struct jit_files *files);
void jit_files_destroy(struct jit_files *files);
DEFINE_CLEANUP(struct jit_files *, jit_files_destroy)

bool is_jitdump_path(const char *path);
void jit_files_open_dump(struct jit_files *files, const struct mapping *mapping,
			 const struct mapper *mapper);
/* Looks for the map, and notes the sizes, which date the entries that carry no time. */
void jit_files_poll(struct jit_files *files, uint32_t tid, int64_t now_ns);
/* Keeps only the last sighting, as the order of entries is all that matters of the past. */
void jit_files_forget_sightings(struct jit_files *files);
/* The process has ended, and whatever is written later is another's. */
void jit_files_end(struct jit_files *files, int64_t end_unix_ns);
/* Whether the file was last written in the process's time. */
bool jit_file_is_current(const struct jit_files *files, const struct jit_file *file);
