#include "sampler/heap/coverage.h"

#include <errno.h>
#include <fcntl.h>

#include "base/foreign_file.h"
#include "collect/images.h"

enum {
	/* Each call to a probed function passes every probed process's filter. */
	BATCHED_PROBING_LIMIT = 1024,
	SINGLE_PROBING_LIMIT = 128,
	CLOSER_COUNT = 16, /* they spend their time waiting for the kernel's grace periods */
	TOLD_PATH_LIMIT = 4,
};

/* Only the collector's thread counts references. */
struct allocator_file {
	uint32_t references;
	int fd;
	struct stat status;
	struct object *object;
	pthread_mutex_t lock; /* for workers, of the rest */
	struct allocator_sites sites;
};

struct file_row {
	uint64_t serial;
	struct allocator_file *file;
};

/* One file's probes in one process. */
struct probing {
	struct job job;
	struct coverage *coverage;
	struct allocator_file *file;
	uint32_t pid;
	int64_t needed_ns, ready_ns;
	struct u32_vec fds;
	struct error *error;
};

struct process_row {
	uint32_t pid;
	VEC(struct probing *) probings;
};

struct closing {
	struct job job;
	struct u32_vec fds;
};

void coverage_init(struct coverage *coverage)
{
	*coverage = (struct coverage){ .method = { .program_fd = -1, .session_fd = -1 },
				       .files = TABLE_INIT(uint64_t, struct file_row),
				       .processes = TABLE_INIT(uint32_t, struct process_row) };
	coverage->closers = workers_create(&(struct workers_options){
		"unprobe", CLOSER_COUNT, NS_PER_SECOND, -1, NULL, coverage });
}

static void file_unref(struct allocator_file *file)
{
	if (--file->references)
		return;
	closep(&file->fd);
	object_unref(file->object);
	vec_free(&file->sites);
	free(file);
}

static void close_links(struct job *job, void *tool)
{
	(void)tool;
	links_close(&((struct closing *)job)->fds);
}

static void closing_deinit(struct job *job, void *coverage)
{
	close_links(job, NULL);
	((struct coverage *)coverage)->probing_count--;
}

static void probing_deinit(struct job *job, void *context)
{
	struct probing *probing = (struct probing *)job;
	struct workers *closers = probing->coverage->closers;

	(void)context;
	workers_submit(
		closers,
		&NEW(struct closing, { close_links, NULL, closing_deinit }, probing->fds)->job);
	workers_poll(closers, false);
	file_unref(probing->file);
	error_destroyp(&probing->error);
}

static struct error *find_sites(struct allocator_file *file, const struct link_method *method)
{
	WHILE_LOCKED(&file->lock);

	if (!object_is_intact(file->object))
		return error_errno(ESRCH, "it has changed");
	if (file->sites.count)
		return NULL;
	struct error *error =
		allocator_find_sites(file->object, method->has_safe_return_probes, &file->sites);

	if (error)
		file->sites.count = 0;
	return error;
}

static void open_links(struct job *job, void *tool)
{
	struct probing *probing = (struct probing *)job;
	struct allocator_file *file = probing->file;
	const struct link_method *method = &probing->coverage->method;

	(void)tool;
	probing->error = find_sites(file, method)
				 ?: links_open(method, probing->pid, file->fd, file->object,
					       &file->sites, &probing->fds);
	if (probing->error)
		links_close(&probing->fds);
	else
		probing->ready_ns = host_now_ns(&probing->coverage->collector->options.host);
}

static void count_probing(struct job *job, void *collector)
{
	struct probing *probing = (struct probing *)job;
	struct coverage *coverage = probing->coverage;
	const struct process *process = find_process(collector, probing->pid);
	/* What a fork does before it execs is little, and not the new program's. */
	int64_t needed_ns = MAX(probing->needed_ns, process ? process->start_ns : NO_TIME);

	if (!probing->ready_ns) {
		coverage->figures.missed_processes++;
	} else if (probing->needed_ns != NO_TIME && probing->ready_ns > needed_ns) {
		coverage->figures.late_processes++;
		coverage->figures.late_ns += probing->ready_ns - needed_ns;
	}
	if (probing->error && probing->error->errno_value != ESRCH)
		error_keep_first(&coverage->refusal, error_wrap(TAKE(probing->error),
								"cannot probe the allocator in %s",
								probing->file->object->path));
}

static bool is_same_file(const struct allocator_file *a, const struct allocator_file *b)
{
	return a->status.st_dev == b->status.st_dev && a->status.st_ino == b->status.st_ino &&
	       build_id_equal(&a->object->build_id, &b->object->build_id) &&
	       a->object->content_hash == b->object->content_hash;
}

static void probe_file(struct coverage *coverage, uint32_t pid, struct allocator_file *file,
		       int64_t time_ns)
{
	struct collector *collector = coverage->collector;

	if (!coverage_has(coverage, pid) || pid == (uint32_t)getpid())
		return;
	struct process_row *row = table_add(&coverage->processes, &pid, NULL);

	vec_for_each(known, &row->probings)
		if (is_same_file((*known)->file, file))
			return;
	workers_collect(coverage->closers);
	if (coverage->probing_count >=
	    (coverage->method.is_batched ? BATCHED_PROBING_LIMIT : SINGLE_PROBING_LIMIT)) {
		coverage->figures.missed_processes++;
		return;
	}
	coverage->probing_count++;
	file->references++;
	vec_push(&row->probings,
		 NEW(struct probing, { open_links, count_probing, probing_deinit, 1 }, coverage,
		     file, pid, time_ns));
	workers_submit(collector->file_workers, &(*vec_last(&row->probings))->job);
	workers_poll(collector->file_workers, true);
}

static struct allocator_file *file_of(const struct coverage *coverage, const struct object *object)
{
	const struct file_row *row = object ? table_find(&coverage->files, &object->serial) : NULL;

	return row ? row->file : NULL;
}

void coverage_add_file(struct coverage *coverage, struct object *object, int fd, uint32_t pid)
{
	struct allocator_file *file = NEW(struct allocator_file, 1, fcntl(fd, F_DUPFD_CLOEXEC, 0),
					  .object = object_ref(object), PTHREAD_MUTEX_INITIALIZER);

	foreign_file_status(fd, &file->status);
	((struct file_row *)table_add(&coverage->files, &object->serial, NULL))->file = file;
	if (pid)
		probe_file(coverage, pid, file, NO_TIME);
}

void coverage_release_files(struct coverage *coverage)
{
	for (uint32_t row = coverage->files.count; row-- > 0;) {
		struct allocator_file *file =
			((struct file_row *)table_row(&coverage->files, row))->file;

		if (!object_is_unshared(file->object))
			continue;
		file_unref(file);
		table_remove(&coverage->files, row);
	}
	workers_collect(coverage->closers);
}

void coverage_map(struct coverage *coverage, uint32_t pid, const struct object *object,
		  int64_t time_ns)
{
	struct allocator_file *file = file_of(coverage, object);

	if (!file)
		return;
	probe_file(coverage, pid, file, time_ns);
	/* A child that was forked while the file was being read has it too. */
	table_for_each(struct live_entry, entry, &coverage->collector->processes) {
		const struct process *child = entry->task;

		if (child->parent_pid == pid && child->pid != pid && child->image->is_unborn)
			probe_file(coverage, child->pid, file, child->start_ns);
	}
}

void coverage_probe(struct coverage *coverage, uint32_t pid, const struct process *model,
		    int64_t time_ns)
{
	vec_for_each(region, &model->image->space->regions) {
		struct allocator_file *file = file_of(coverage, region->object);

		if (file)
			probe_file(coverage, pid, file, time_ns);
	}
}

void coverage_check(struct coverage *coverage, const struct process *process)
{
	const struct object *program = NULL;
	size_t told_count = coverage->told_paths.strings.count;

	if (!coverage_has(coverage, process->pid) || process->image->first_step ||
	    told_count == TOLD_PATH_LIMIT)
		return;
	vec_for_each(region, &process->image->space->regions) {
		if (file_of(coverage, region->object))
			return;
		program = program ?: region->object;
	}
	if (program && string_table_intern(&coverage->told_paths, program->path) == told_count)
		warning("found no allocator in %s or its libraries, so its heap is not recorded; "
			"it must be a 64-bit program that uses malloc, and keep its symbols if it "
			"is linked statically",
			program->path);
}

void coverage_drop(struct coverage *coverage, uint32_t pid)
{
	struct process_row *row = table_find(&coverage->processes, &pid);

	if (!row)
		return;
	vec_for_each(probing, &row->probings)
		job_unref(&(*probing)->job, NULL);
	vec_free(&row->probings);
	table_remove(&coverage->processes, table_index(&coverage->processes, &pid));
}

void coverage_choose(struct coverage *coverage, uint32_t pid)
{
	while (coverage->processes.count)
		coverage_drop(coverage, ((struct process_row *)coverage->processes.rows)->pid);
	coverage->covers_all = false;
	coverage->only_pid = pid;
	const struct process *process = pid ? find_process(coverage->collector, pid) : NULL;

	if (!process)
		return;
	coverage_probe(coverage, pid, process, NO_TIME);
	coverage_check(coverage, process);
}

void coverage_deinit(struct coverage *coverage)
{
	coverage_choose(coverage, 0);
	while (workers_collect(coverage->closers), !workers_are_idle(coverage->closers))
		usleep(NS_PER_MS / NS_PER_US);
	if (workers_stop(coverage->closers))
		free(coverage->closers);
	table_for_each(struct file_row, row, &coverage->files)
		file_unref(row->file);
	table_deinit(&coverage->files);
	table_deinit(&coverage->processes);
	string_table_deinit(&coverage->told_paths);
	closep(&coverage->method.program_fd);
	closep(&coverage->method.session_fd);
	error_destroyp(&coverage->refusal);
}
