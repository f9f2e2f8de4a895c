#include "collect/files.h"

#include <errno.h>

#include "process/attribute_sources.h"
#include "process/mapped_file.h"

/* A file that was this old when it was read is no scratch file, whose inode may soon be reused. */
#define SETTLED_AGE_SECONDS 60

struct file_key {
	uint64_t path_hash, device, inode;
};

/* What was last read from an inode. */
struct file_version {
	uint32_t module; /* none if nothing was */
	struct stat status;
	uint64_t generation;
	bool is_settled;
	bool is_hooked; /* the hook holds its object */
};

struct known_file {
	struct file_key key;
	struct file_version version;
	struct file_request *latest;
};

struct file_request {
	struct job job;
	const struct collector_options *options;
	struct mapping mapping; /* owns its path */
	struct mapper mapper;
	uint64_t round;
	struct file_version known; /* with its module pinned; once finished, the answer */

	/* What the worker found. */
	int errno_value;
	struct stat status;
	struct object *object;
	struct runtime_file *runtime_file;
	struct attribute_sources attributes;
	int hooked_fd;
};

void files_init(struct collector *collector)
{
	collector->files = TABLE_INIT(struct file_key, struct known_file);
}

static struct known_file *known_file_of(struct collector *collector, const struct mapping *mapping)
{
	struct file_key key = { hash_bytes(mapping->path, strlen(mapping->path)), mapping->device,
				mapping->inode };
	bool is_new;
	struct known_file *file = table_add(&collector->files, &key, &is_new);

	if (is_new)
		file->version.module = NO_INDEX;
	return file;
}

static void look_at_vdso(struct job *job, void *tool)
{
	struct file_request *request = (struct file_request *)job;

	(void)tool;
	request->object = mapped_vdso_read(&request->mapping, request->mapper.task);
	request->errno_value = request->object ? 0 : ENOENT;
}

static void look_at_file(struct job *job, void *tool)
{
	struct file_request *request = (struct file_request *)job;
	const struct collector_options *options = request->options;
	const struct stat *known =
		request->known.module == NO_INDEX ? NULL : &request->known.status;

	(void)tool;
	request->errno_value = 0;
	if (known && mapped_file_is_unchanged(&request->mapping, &request->mapper, known))
		return;
	AUTO_FREE char *path = path_without_deleted(request->mapping.path);
	AUTO_CLOSE int fd = mapped_file_find(&request->mapping, &request->mapper, &request->status);

	request->errno_value = fd < 0 ? errno : 0;
	if (fd < 0 || (known && !memcmp(&request->status, known, sizeof(*known))))
		return;
	request->object = mapped_file_read(fd, path, &request->mapper);
	if (!request->object) {
		request->errno_value = errno;
		return;
	}
	request->runtime_file = runtime_in(request->object);
	request->attributes = attribute_sources_in(request->object);
	samplers_with(wants_file, sampler, options->samplers)
		if (fd >= 0 && sampler->wants_file(request->object))
			request->hooked_fd = take_fd(&fd);
}

static void pin(struct collector *collector, uint32_t module, int change)
{
	if (module != NO_INDEX)
		collector->modules.modules.items[module].pins += change;
}

static struct file_version take_object(struct collector *collector, struct file_request *request)
{
	bool is_hooked = request->hooked_fd >= 0;
	AUTO_CLOSE int hooked_fd = request->hooked_fd;
	uint32_t number = module_set_add(&collector->modules, request->object->path,
					 request->object, is_hooked);
	struct module *module = &collector->modules.modules.items[number];

	if (module->object == request->object)
		module->runtime_file = TAKE(request->runtime_file);
	module->attributes = request->attributes;
	samplers_with(take_file, sampler, collector->options.samplers)
		if (is_hooked && !collector->has_stopped)
			sampler->take_file(sampler, request->object, hooked_fd);
	object_unref(TAKE(request->object));
	return (struct file_version){ number, request->status, request->mapping.generation,
				      request->status.st_mtime < time(NULL) - SETTLED_AGE_SECONDS,
				      is_hooked };
}

/* A container may be gone before we look. Its file is then the known one, if that is certain. */
static bool is_known_version(const struct file_request *request)
{
	const struct file_version *known = &request->known;

	return !request->errno_value || (request->errno_value == ENOENT &&
					 (known->generation && request->mapping.generation
						  ? known->generation == request->mapping.generation
						  : known->is_settled));
}

static void take_answer(struct job *job, void *context)
{
	struct file_request *request = (struct file_request *)job;
	struct collector *collector = context;

	pin(collector, request->known.module, -1);
	if (request->object)
		request->known = take_object(collector, request);
	else if (!is_known_version(request))
		request->known.module = NO_INDEX;
	pin(collector, request->known.module, 1);
	known_file_of(collector, &request->mapping)->version = request->known;
	if ((request->errno_value == EMFILE || request->errno_value == EFBIG) &&
	    !collector->has_warned_of_files) {
		collector->has_warned_of_files = true;
		error_warn(error_errno(request->errno_value,
				       "stacks will break in %s and other files",
				       request->mapping.path));
	}
}

static void request_deinit(struct job *job, void *context)
{
	struct file_request *request = (struct file_request *)job;

	pin(context, request->known.module, -1);
	free(request->runtime_file);
	free((char *)request->mapping.path);
}

static struct mapping copy_mapping(const struct mapping *mapping)
{
	struct mapping copy = *mapping;

	copy.path = xstrdup(mapping->path);
	return copy;
}

/* A look that begins after a mapping was made answers for that mapping too. */
static void ask(struct collector *collector, struct pending_mapping *pending, bool may_share)
{
	struct known_file *file = known_file_of(collector, &pending->mapping);
	struct file_request *request = file->latest;

	if (!may_share || !request || request->round != collector->round ||
	    request->mapping.generation != pending->mapping.generation) {
		job_unref((struct job *)request, collector);
		request = file->latest = NEW(
			struct file_request,
			{ mapping_has_file(&pending->mapping) ? look_at_file : look_at_vdso,
			  take_answer, request_deinit, 1 },
			&collector->options, copy_mapping(&pending->mapping), pending->mapper,
			collector->round, file->version, .errno_value = ECANCELED, .hooked_fd = -1);
		pin(collector, request->known.module, 1);
		workers_submit(collector->file_workers, &request->job);
	}
	request->job.references++;
	pending->request = request;
}

struct pending_mapping files_request(struct collector *collector, const struct mapping *mapping,
				     struct mapper mapper)
{
	struct pending_mapping pending = { copy_mapping(mapping), mapper };

	if (mapping_has_file(mapping) || mapping_is_32_bit_vdso(mapping))
		ask(collector, &pending, true);
	return pending;
}

/* None if there is no file to be had. */
static uint32_t answer_for(const struct pending_mapping *pending)
{
	const struct file_request *request = pending->request;

	return request->job.is_finished &&
			       mapped_file_is_as_mapped(&request->known.status, &pending->mapper)
		       ? request->known.module
		       : NO_INDEX;
}

bool files_region(struct collector *collector, struct pending_mapping *pending,
		  struct code_region *region)
{
	struct file_request *request = pending->request;

	if (request && is_awaited(collector, &request->job))
		return false;
	uint32_t module = request ? answer_for(pending)
				  : module_set_of_memory(&collector->modules, &pending->mapping);
	int errno_value = request && request->job.is_finished ? request->errno_value : ETIMEDOUT;

	if (request && module == NO_INDEX && errno_value != ENOEXEC) {
		/* Another process may still have a way to the file, or have mapped its new version.
		 */
		if (errno_value == ENOENT
			    ? request->mapper.task.tid != pending->mapper.task.tid
			    : errno_value == ESTALE &&
				      request->mapper.unix_ns < pending->mapper.unix_ns) {
			job_unref(&request->job, collector);
			ask(collector, pending, false);
			return files_region(collector, pending, region);
		}
		AUTO_FREE char *path = path_without_deleted(pending->mapping.path);

		/* A compiler that maps its code twice, to write and to run, goes on writing it. */
		if (errno_value != ESTALE || !text_starts_with(path, "/memfd:"))
			module = module_set_add(&collector->modules, path, NULL, false);
	}
	*region = module_set_region(&collector->modules, &pending->mapping, module);
	return true;
}

void files_release(struct collector *collector, struct pending_mapping *pending)
{
	job_unref((struct job *)pending->request, collector);
	job_unref(pending->comparison, collector);
	free((char *)pending->mapping.path);
}

void files_sweep(struct collector *collector)
{
	for (uint32_t row = collector->files.count; row-- > 0;) {
		struct known_file *file = table_row(&collector->files, row);
		uint32_t module = file->version.module;
		bool is_wanted = file->latest || file->version.is_hooked;

		job_unref((struct job *)TAKE(file->latest), collector);
		if (!is_wanted || module == NO_INDEX ||
		    !collector->modules.modules.items[module].is_marked)
			table_remove(&collector->files, row);
	}
}

void files_deinit(struct collector *collector)
{
	files_sweep(collector);
	table_deinit(&collector->files);
}
