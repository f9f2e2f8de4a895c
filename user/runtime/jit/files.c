#include "runtime/jit/files.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/foreign_file.h"
#include "base/user.h"
#include "process/mapped_file.h"
#include "process/proc.h"

/* A file's times lag by up to a tick. */
#define FILE_TIME_SLACK_NS (20 * NS_PER_MS)
/* A server may change its user after it has begun. */
#define DESCRIPTION_GAP_NS NS_PER_SECOND

enum {
	SIGHTING_LIMIT = 1 << 16
};

#define NO_FILE ((struct jit_file){ .fd = -1, .path_fd = -1 })

struct jit_files *jit_files_create(int64_t start_unix_ns, int64_t our_clock_offset_ns)
{
	return NEW(struct jit_files, .references = 1, .end_unix_ns = INT64_MAX,
		   .lock = PTHREAD_MUTEX_INITIALIZER, .dump = NO_FILE, .map = NO_FILE, .tmp_fd = -1,
		   .counter = counter_read(), .our_clock_offset_ns = our_clock_offset_ns,
		   .start_unix_ns = start_unix_ns, .described_ns = -2 * DESCRIPTION_GAP_NS);
}

struct jit_files *jit_files_ref(struct jit_files *files)
{
	if (files)
		files->references++;
	return files;
}

static void close_file(struct jit_file *file)
{
	closep(&file->fd);
	closep(&file->path_fd);
	vec_free(&file->sightings);
	jit_index_unref(file->index);
	*file = NO_FILE;
}

void jit_files_unref(struct jit_files *files)
{
	if (!files || --files->references)
		return;
	close_file(&files->dump);
	close_file(&files->map);
	jit_unwind_data_deinit(&files->unwind_data);
	closep(&files->tmp_fd);
	free(files);
}

bool jit_file_is_current(const struct jit_files *files, const struct jit_file *file)
{
	struct stat status;
	int64_t written_ns;

	if (fstat(file->fd, &status) ||
	    __builtin_mul_overflow(status.st_mtim.tv_sec, NS_PER_SECOND, &written_ns) ||
	    __builtin_add_overflow(written_ns, status.st_mtim.tv_nsec, &written_ns))
		return false;
	return written_ns >= files->start_unix_ns - FILE_TIME_SLACK_NS &&
	       written_ns - FILE_TIME_SLACK_NS <= files->end_unix_ns;
}

/* A process can link to a file of root's that neither it nor the invoking user may read. */
static bool may_show(const struct jit_files *files, const struct stat *status)
{
	return status->st_uid == files->uid ||
	       (!status->st_uid && ((status->st_mode & S_IROTH) || !invoking_user().uid));
}

/* Takes over the descriptor if the file is the process's own, or root's. */
static void adopt(struct jit_files *files, struct jit_file *file, int path_fd, const char *name)
{
	struct jit_file found = { -1, .path_fd = path_fd };
	struct stat status;

	/* The user of a process that was gone before we looked is unknown. */
	if (path_fd >= 0 && foreign_file_status(path_fd, &status) &&
	    (!files->own_pid || may_show(files, &status)))
		found.fd = foreign_file_read(path_fd, name);
	if (!jit_file_is_current(files, &found)) {
		close_file(&found);
		return;
	}
	close_file(file);
	*file = found;
	file->index = jit_index_create();
	files->has_names = true;
}

bool is_jitdump_path(const char *path)
{
	return text_starts_with(basename(path), "jit-") &&
	       (text_ends_with(path, ".dump") || text_ends_with(path, ".dump (deleted)"));
}

void jit_files_open_dump(struct jit_files *files, const struct mapping *mapping,
			 const struct mapper *mapper)
{
	/* Unlike a library, it is written after it has been mapped. */
	struct mapper writer = { mapper->task, mapper->parent_pid, INT64_MAX };

	jit_unwind_data_deinit(&files->unwind_data);
	adopt(files, &files->dump, mapped_file_find(mapping, &writer, &(struct stat){ 0 }),
	      mapping->path);
}

static void look_for_map(struct jit_files *files)
{
	if (files->map.fd >= 0 || files->tmp_fd < 0 || !files->own_pid)
		return;
	AUTO_FREE char *name = xasprintf("perf-%u.map", files->own_pid);

	adopt(files, &files->map, foreign_file_find(files->tmp_fd, name), name);
}

static void note_size(struct jit_file *file, int64_t now_ns)
{
	struct stat status = { 0 };

	if (file->fd < 0 ||
	    !foreign_file_catch_up(file->path_fd, file->fd, "a JIT compiler's file") ||
	    fstat(file->fd, &status))
		return;
	uint64_t size = status.st_size;

	if (file->sightings.count && size < vec_last(&file->sightings)->size_bytes)
		file->sightings.count = 0;
	if (file->sightings.count && size == vec_last(&file->sightings)->size_bytes)
		vec_last(&file->sightings)->last_ns = now_ns;
	else if (file->sightings.count < SIGHTING_LIMIT)
		vec_push(&file->sightings, (struct sighting){ size, now_ns, now_ns });
}

static void describe(struct jit_files *files, struct task task, const struct runtime *runtime,
		     int64_t now_ns)
{
	if (!files->task.proc) {
		AUTO_CLOSE int root_fd = proc_open(task, "root", O_PATH);

		files->tmp_fd = root_fd < 0 ? -1 : foreign_file_find(root_fd, "/tmp");
		files->clock_offset_ns = proc_clock_offset_ns(task);
	}
	files->task = task;
	if (runtime && runtime != files->runtime) {
		files->runtime = runtime;
		files->lacks_stack_flag =
			runtime->stack_flag && proc_was_started_without(task, runtime->stack_flag);
		files->lacks_keeping_flag = runtime->keeping_flag &&
					    proc_was_started_without(task, runtime->keeping_flag);
	}
	if (files->map.fd < 0 && now_ns - files->described_ns > DESCRIPTION_GAP_NS) {
		proc_read_ids(task, &files->own_pid, &files->uid);
		files->described_ns = now_ns;
	}
}

void jit_files_poll(struct jit_files *files, struct task task, const struct runtime *runtime)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC) - files->our_clock_offset_ns;
	bool has_ended = files->has_ended;

	if (task.proc && (!has_ended || !files->task.proc))
		describe(files, task, runtime, now_ns);
	look_for_map(files);
	note_size(&files->dump, now_ns);
	note_size(&files->map, now_ns);
	files->polled_ns = now_ns;
	if (has_ended)
		closep(&(int){ take_fd(&files->tmp_fd) });
}

/* Of the past, only the order of entries matters, so one sighting from before `end_ns` is enough.
 */
static void copy_file(struct jit_file *copy, struct jit_file *file, int64_t end_ns)
{
	const struct sighting *sightings = file->sightings.items;
	size_t past = PARTITION_POINT(i, file->sightings.count, sightings[i].first_ns <= end_ns);

	copy->fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	copy->index = jit_index_ref(file->index);
	vec_append(&copy->sightings, sightings, file->sightings.count);
	if (past)
		vec_splice(&file->sightings, 0, past - 1, 0);
}

struct jit_files *jit_files_snapshot(struct jit_files *files, int64_t end_ns)
{
	struct jit_files *copy = jit_files_create(files->start_unix_ns, files->our_clock_offset_ns);
	WHILE_LOCKED(&files->lock);

	jit_files_poll(files, files->task, NULL);
	copy_file(&copy->dump, &files->dump, end_ns);
	copy_file(&copy->map, &files->map, end_ns);
	copy->end_unix_ns = files->end_unix_ns;
	copy->counter = files->counter;
	files->counter = counter_read();
	copy->runtime = files->runtime;
	copy->needs_no_flags = files->needs_no_flags;
	copy->lacks_stack_flag = files->lacks_stack_flag;
	copy->lacks_keeping_flag = files->lacks_keeping_flag;
	copy->clock_offset_ns = files->clock_offset_ns;
	return copy;
}
