#include "runtime/jit/files.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/regular_file.h"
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

struct jit_files *jit_files_create(uint32_t tid, int64_t start_unix_ns)
{
	struct jit_files *files = xcalloc(1, sizeof(*files));
	AUTO_CLOSE int root_fd = open_task_root(tid);

	*files = (struct jit_files){
		.dump.fd = -1,
		.map.fd = -1,
		.tmp_fd = root_fd < 0 ? -1 : open_path_in_root(root_fd, "/tmp"),
		.clock_offset_ns = proc_clock_offset_ns(tid),
		.start_unix_ns = start_unix_ns,
		.described_ns = -2 * DESCRIPTION_GAP_NS,
		.end_unix_ns = INT64_MAX,
		.counter = counter_read(),
	};
	return files;
}

void jit_files_set_runtime(struct jit_files *files, uint32_t tid, const struct runtime *runtime)
{
	files->runtime = runtime;
	files->lacks_stack_flag = runtime && runtime->stack_flag &&
				  proc_was_started_without(tid, runtime->stack_flag);
	files->lacks_keeping_flag = runtime && runtime->keeping_flag &&
				    proc_was_started_without(tid, runtime->keeping_flag);
}

static struct jit_file copy_file(const struct jit_file *file)
{
	struct jit_file copy = { fcntl(file->fd, F_DUPFD_CLOEXEC, 0) };

	vec_append(&copy.sightings, file->sightings.items, file->sightings.count);
	return copy;
}

struct jit_files *jit_files_copy(const struct jit_files *files)
{
	struct jit_files *copy = xcalloc(1, sizeof(*copy));

	*copy = *files;
	copy->dump = copy_file(&files->dump);
	copy->map = copy_file(&files->map);
	copy->unwind_data = (struct jit_unwind_data){ 0 };
	copy->tmp_fd = -1;
	return copy;
}

static void close_file(struct jit_file *file)
{
	closep(&file->fd);
	file->fd = -1;
	vec_free(&file->sightings);
}

void jit_files_destroy(struct jit_files *files)
{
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
static bool adopt(const struct jit_files *files, struct jit_file *file, int fd)
{
	struct jit_file found = { fd };
	struct stat status;

	/* The user of a process that was gone before we looked is unknown. */
	if (fd < 0 || fstat(fd, &status) || (files->own_pid && !may_show(files, &status)) ||
	    !jit_file_is_current(files, &found)) {
		close_file(&found);
		return false;
	}
	close_file(file);
	*file = found;
	return true;
}

bool is_jitdump_path(const char *path)
{
	return text_starts_with(basename(path), "jit-") &&
	       (text_ends_with(path, ".dump") || text_ends_with(path, ".dump (deleted)"));
}

static bool adopt_dump(void *context, int path_fd, const struct stat *status)
{
	struct jit_files *files = context;
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", path_fd);

	(void)status;
	jit_unwind_data_deinit(&files->unwind_data);
	return adopt(files, &files->dump, regular_file_open(AT_FDCWD, link));
}

void jit_files_open_dump(struct jit_files *files, const struct mapping *mapping,
			 const struct mapper *mapper)
{
	/* Unlike a library, it is written after it has been mapped. */
	struct mapper writer = { mapper->tid, mapper->parent_pid, INT64_MAX };

	mapped_file_search(mapping, &writer, adopt_dump, files);
}

static void look_for_map(struct jit_files *files)
{
	if (files->map.fd >= 0 || files->tmp_fd < 0 || !files->own_pid)
		return;
	AUTO_FREE char *name = xasprintf("perf-%u.map", files->own_pid);

	adopt(files, &files->map, regular_file_open(files->tmp_fd, name));
}

static void note_size(struct jit_file *file, int64_t now_ns)
{
	struct stat status = { 0 };

	if (file->fd < 0 || fstat(file->fd, &status))
		return;
	uint64_t size = status.st_size;

	if (file->sightings.count && size < vec_last(&file->sightings)->size_bytes)
		file->sightings.count = 0;
	if (file->sightings.count && size == vec_last(&file->sightings)->size_bytes)
		vec_last(&file->sightings)->last_ns = now_ns;
	else if (file->sightings.count < SIGHTING_LIMIT)
		vec_push(&file->sightings, (struct sighting){ size, now_ns, now_ns });
}

void jit_files_poll(struct jit_files *files, uint32_t tid, int64_t now_ns)
{
	if (files->map.fd < 0 && now_ns - files->described_ns > DESCRIPTION_GAP_NS) {
		proc_read_ids(tid, &files->own_pid, &files->uid);
		files->described_ns = now_ns;
	}
	look_for_map(files);
	note_size(&files->dump, now_ns);
	note_size(&files->map, now_ns);
	files->polled_ns = now_ns;
}

static void keep_last_sighting(struct jit_file *file)
{
	if (file->sightings.count)
		vec_splice(&file->sightings, 0, file->sightings.count - 1, 0);
}

void jit_files_forget_sightings(struct jit_files *files)
{
	keep_last_sighting(&files->dump);
	keep_last_sighting(&files->map);
	files->counter = counter_read();
}

void jit_files_end(struct jit_files *files, int64_t end_unix_ns)
{
	files->end_unix_ns = end_unix_ns;
	look_for_map(files);
}
