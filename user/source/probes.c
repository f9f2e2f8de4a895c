#include "source/probes.h"

#include <fcntl.h>
#include <sched.h>

#include "base/path_search.h"
#include "base/regular_file.h"
#include "object/elf_records.h"
#include "process/mapped_file.h"
#include "source/function_sites.h"
#include "source/machine.h"
#include "source/perf_event.h"
#include "source/programs.h"
#include "source/tracepoint.h"

enum {
	MARKED_FILE_LIMIT = 256,
	USDT_NOTE_TYPE = 3,
	EVERY_PROCESS = -1
};

struct marked_file {
	struct inode_key {
		uint64_t device, inode;
	} key;
	struct bpf_link *link;
	struct object *object;
};

/* Of a USDT probe, as relative addresses. */
struct usdt_site {
	uint64_t address, semaphore;
};

static uint64_t file_offset(const struct object *object, uint64_t relative_address)
{
	const struct object_segment *segment = object_segment_at(object, relative_address);

	return segment ? segment->file_offset + relative_address - segment->relative_address : 0;
}

static struct bpf_link *attach_uprobe(const struct probes *probes, int fd,
				      const struct object *object, struct usdt_site site,
				      uint64_t cookie)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = cookie,
		    .ref_ctr_offset = site.semaphore ? file_offset(object, site.semaphore) : 0);
	return bpf_program__attach_uprobe_opts(probes->uprobe, EVERY_PROCESS, path,
					       file_offset(object, site.address), &options);
}

static struct error *refusal(void)
{
	return error_advise(error_errno(errno, "the kernel refused the probe"),
			    "probes need CAP_SYS_ADMIN and CONFIG_UPROBE_EVENTS");
}

static struct error *keep_link(struct probes *probes, struct bpf_link *link)
{
	if (!link)
		return refusal();
	vec_push(&probes->links, link);
	return NULL;
}

static bool find_usdt(const struct object *object, const char *provider, const char *name,
		      struct usdt_site *site)
{
	struct object_section section;

	if (!object->is_64_bit || !object_find_section(object, ".note.stapsdt", &section))
		return false;
	for (struct reader notes = { section.bytes }; reader_left(&notes);) {
		struct reader note = { elf_next_note(&notes, 4, "stapsdt", USDT_NOTE_TYPE) };

		site->address = reader_u64(&note) - object->base_virtual_address;
		reader_u64(&note); /* for prelinked files */
		site->semaphore = reader_u64(&note) - object->base_virtual_address;
		if (strcmp(reader_string(&note), provider) == 0 &&
		    strcmp(reader_string(&note), name) == 0)
			return true;
	}
	return false;
}

static struct error *open_binary(const char *name, int *fd, struct object **object)
{
	AUTO_FREE char *path = path_search(name);

	*fd = path ? regular_file_open(AT_FDCWD, path) : -1;
	if (*fd < 0)
		return error_usage("cannot open '%s'; give the path of a program or library", name);
	TRY(object_open(*fd, path, object));
	if (!(*object)->is_64_bit || (*object)->elf_machine != machine_arch()->elf_machine)
		return error_usage("%s is not a 64-bit program for this processor", path);
	return NULL;
}

static struct probe *add_meaning(struct probes *probes, const char *name, uint32_t *number)
{
	*number = probes->meanings->count;
	vec_push(probes->meanings, (struct probe){ xstrdup(name) });
	return vec_last(probes->meanings);
}

static struct error *attach_function(struct probes *probes, const char *binary, const char *name)
{
	AUTO_CLOSE int fd = -1;
	CLEANUP(object_unrefp) struct object *object = NULL;
	CLEANUP(vec_free) struct function_sites found = { 0 };
	uint32_t number;

	TRY(open_binary(binary, &fd, &object));
	TRY(function_sites_find(object, name, probes->choice.symbol_directories, &found));
	add_meaning(probes, name, &number);
	/* The kernel runs the latest probe at an address first, and an entry must precede its end.
	 */
	for (size_t i = found.sites.count; i-- > 0;) {
		const struct function_site *site = &found.sites.items[i];

		TRY(keep_link(probes,
			      attach_uprobe(probes, fd, object,
					    (struct usdt_site){ site->relative_address },
					    probe_cookie(number, site->role, found.is_go))));
	}
	return NULL;
}

static struct error *attach_usdt(struct probes *probes, const char *binary, const char *both)
{
	AUTO_CLOSE int fd = -1;
	CLEANUP(object_unrefp) struct object *object = NULL;
	AUTO_FREE char *provider = xstrndup(both, strcspn(both, ":"));
	const char *name = both + strlen(provider) + (both[strlen(provider)] == ':');
	uint32_t number;

	TRY(open_binary(binary, &fd, &object));
	if (!find_usdt(object, provider, name, &(struct usdt_site){ 0 }))
		return error_usage("%s has no such probe; `readelf -n` lists its probes",
				   object->path);
	struct probe *probe = add_meaning(probes, both, &number);

	for (size_t i = 0; i < PROBE_ARGUMENT_LIMIT; i++)
		vec_push(&probe->fields,
			 (struct probe_field){ xasprintf("arg%zu", i), i * sizeof(int64_t),
					       sizeof(int64_t), PROBE_FIELD_SIGNED });
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	LIBBPF_OPTS(bpf_usdt_opts, options, .usdt_cookie = probe_cookie(number, PROBE_INSTANT, 0));
	return keep_link(probes,
			 bpf_program__attach_usdt(probes->programs->progs.on_usdt, EVERY_PROCESS,
						  path, provider, name, &options));
}

/* The program runs on every CPU, whichever one its event was opened on. */
static struct error *attach_tracepoint(struct probes *probes, const char *name)
{
	struct tracepoint tracepoint;
	uint32_t number;

	TRY(tracepoint_find(name, &tracepoint, add_meaning(probes, name, &number)));
	struct perf_event_attr attributes = { .type = PERF_TYPE_TRACEPOINT,
					      .config = tracepoint.id };
	int cpu = sched_getcpu(), fd = perf_event_open_on_cpu(&attributes, cpu);

	if (fd < 0)
		return perf_event_error("its event", cpu);
	LIBBPF_OPTS(bpf_perf_event_opts, options,
		    .bpf_cookie = probe_cookie(number, PROBE_INSTANT, tracepoint.record_bytes));
	struct error *error =
		keep_link(probes, bpf_program__attach_perf_event_opts(
					  probes->programs->progs.on_tracepoint, fd, &options));

	if (error)
		close(fd);
	return error;
}

typedef struct error *file_attacher(struct probes *probes, const char *binary, const char *rest);

/* Each entry is BINARY:REST, and either part may hold colons: the binary is the first that exists.
 */
static struct error *attach_in_files(struct probes *probes, const struct string_vec *entries,
				     file_attacher *attach)
{
	vec_for_each(entry, entries) {
		const char *colon = strchrnul(*entry, ':');

		for (const char *at = strchr(*entry, ':'); at; at = strchr(at + 1, ':')) {
			AUTO_FREE char *prefix = xstrndup(*entry, at - *entry);

			if (access(prefix, F_OK) == 0) {
				colon = at;
				break;
			}
		}
		AUTO_FREE char *binary = xstrndup(*entry, colon - *entry);

		TRY(error_wrap(attach(probes, binary, colon + 1), "cannot probe %s", *entry));
	}
	return NULL;
}

struct error *probes_attach(struct probes *probes, struct programs *programs,
			    const struct probe_choice *choice, struct probe_vec *meanings)
{
	*probes = (struct probes){
		programs, programs->progs.on_uprobe,
		NULL,	  *choice,
		meanings, .marked_files = TABLE_INIT(struct inode_key, struct marked_file)
	};
	TRY(attach_in_files(probes, &choice->functions, attach_function));
	TRY(attach_in_files(probes, &choice->usdt, attach_usdt));
	vec_for_each(name, &choice->tracepoints)
		TRY(error_wrap(attach_tracepoint(probes, *name), "cannot probe %s", *name));
	return NULL;
}

static void detach_file(struct probes *probes, uint32_t row)
{
	struct marked_file *file = table_row(&probes->marked_files, row);

	bpf_link__destroy(file->link);
	object_unref(file->object);
	table_remove(&probes->marked_files, row);
}

void probes_deinit(struct probes *probes)
{
	vec_for_each(link, &probes->links)
		bpf_link__destroy(*link);
	vec_free(&probes->links);
	while (probes->marked_files.count)
		detach_file(probes, 0);
	table_deinit(&probes->marked_files);
	programs__destroy(TAKE(probes->late_uprobe));
	if (!probes->meanings)
		return;
	vec_for_each(probe, probes->meanings) {
		vec_for_each(field, &probe->fields)
			free(field->name);
		vec_free(&probe->fields);
		free(probe->name);
	}
	vec_free(probes->meanings);
}

static struct error *attach_marker_probe(struct probes *probes, int fd, const struct object *object,
					 struct usdt_site site, struct bpf_link **link)
{
	if (probes->marked_files.count >= MARKED_FILE_LIMIT)
		return error_new("more than %d files have markers", MARKED_FILE_LIMIT);
	TRY(programs_need(probes->programs, &probes->uprobe, &probes->late_uprobe));
	*link = attach_uprobe(probes, fd, object, site, probe_cookie(0, PROBE_MARKER, 0));
	return *link ? NULL : refusal();
}

struct offer {
	struct probes *probes;
	struct object *object;
};

/* The file is read again: it may only claim to be the object, and a probe must not miss its place.
 */
static bool attach_markers(void *context, int path_fd, const struct stat *status)
{
	const struct offer *offer = context;
	struct probes *probes = offer->probes;
	struct inode_key key = { status->st_dev, status->st_ino };
	struct marked_file *known = table_find(&probes->marked_files, &key);

	if (known && build_id_equal(&known->object->build_id, &offer->object->build_id) &&
	    known->object->content_hash == offer->object->content_hash) {
		object_unref(known->object);
		known->object = object_ref(offer->object);
		return true;
	}
	if (known)
		detach_file(probes, table_index(&probes->marked_files, &key));
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", path_fd);
	AUTO_CLOSE int fd = regular_file_open(AT_FDCWD, path);
	CLEANUP(object_unrefp) struct object *actual = NULL;
	struct usdt_site site;

	if (fd >= 0)
		error_destroy(object_open(fd, offer->object->path, &actual));
	if (!actual || !find_usdt(actual, "plumbline", "marker", &site))
		return false;
	struct bpf_link *link = NULL;
	struct error *error = attach_marker_probe(probes, fd, actual, site, &link);

	if (link)
		*(struct marked_file *)table_add(&probes->marked_files, &key, NULL) =
			(struct marked_file){ key, link, object_ref(offer->object) };
	else if (probes->has_warned)
		error_destroy(error);
	else
		error_warn(error_wrap(error, "the markers of %s are not recorded", actual->path));
	probes->has_warned |= !link;
	return true;
}

void probes_offer_mapping(struct probes *probes, struct object *object,
			  const struct mapping *mapping, const struct mapper *mapper)
{
	if (probes->choice.markers &&
	    find_usdt(object, "plumbline", "marker", &(struct usdt_site){ 0 }))
		mapped_file_search(mapping, mapper, attach_markers,
				   &(struct offer){ probes, object });
}

void probes_offer_program(struct probes *probes, const char *name)
{
	AUTO_CLOSE int fd = -1;
	CLEANUP(object_unrefp) struct object *object = NULL;
	CLEANUP(error_destroyp) struct error *no_program = open_binary(name, &fd, &object);
	struct stat status;

	if (!no_program && probes->choice.markers && fstat(fd, &status) == 0)
		attach_markers(&(struct offer){ probes, object }, fd, &status);
}

void probes_release_files(struct probes *probes)
{
	for (uint32_t row = probes->marked_files.count; row-- > 0;)
		if (object_is_unshared(
			    ((struct marked_file *)table_row(&probes->marked_files, row))->object))
			detach_file(probes, row);
}
