/*
 * The files in which a process names the code that it generates: a jitdump, which it maps so as to
 * be noticed, and /tmp/perf-PID.map. Either may be written late, so they are held open and read
 * when a chunk is finished. The process's /tmp is held too, in case the map appears only at exit.
 */
#pragma once

#include <stdatomic.h>

#include "base/thread.h"
#include "process/mapping.h"
#include "runtime/jit/counter.h"
#include "runtime/jit/index.h"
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
	int path_fd;		 /* of the file itself, as `fd` may be a copy's */
	struct jit_index *index; /* shared with copies; NULL if there is no file */
};

/* Times are on the events' clock unless they say otherwise. */
struct jit_files {
	atomic_uint references;
	_Atomic int64_t end_unix_ns; /* of the process; whatever is written later is another's */
	atomic_bool has_ended;	     /* or it is no longer followed */
	atomic_bool has_names;	     /* one of the files has been found */
	atomic_bool needs_no_flags;  /* the runtime's frames are read from its memory */

	pthread_mutex_t lock; /* for the rest, which is only for threads that may wait */
	struct task task;
	const struct runtime *runtime; /* may be NULL */
	bool lacks_stack_flag, lacks_keeping_flag;
	struct jit_file dump, map;
	struct jit_unwind_data unwind_data; /* empty in a copy */
	int tmp_fd;
	uint32_t own_pid; /* in the process's namespace */
	uint32_t uid;
	int64_t clock_offset_ns, our_clock_offset_ns; /* how far its clock is ahead, and ours */
	int64_t start_unix_ns;
	int64_t polled_ns, described_ns;
	struct counter_reading counter; /* from when the sightings begin */
};

struct jit_files *jit_files_create(int64_t start_unix_ns, int64_t our_clock_offset_ns);
/* These two accept NULL. */
struct jit_files *jit_files_ref(struct jit_files *files);
void jit_files_unref(struct jit_files *files);

bool is_jitdump_path(const char *path);
/*
 * With the lock held. Looks for the map, and notes the sizes, which date the entries that carry no
 * time. `task` is any thread of the process; `runtime` may be NULL.
 */
void jit_files_poll(struct jit_files *files, struct task task, const struct runtime *runtime);
/* With the lock held, after a poll. */
void jit_files_open_dump(struct jit_files *files, const struct mapping *mapping,
			 const struct mapper *mapper);
/* A last look, and a copy with descriptors of its own, for naming the samples up to `end_ns`. */
struct jit_files *jit_files_snapshot(struct jit_files *files, int64_t end_ns);
/* Whether the file was last written in the process's time. */
bool jit_file_is_current(const struct jit_files *files, const struct jit_file *file);
