#include "collect/owners.h"

#include "base/units.h"
#include "process/container.h"
#include "process/description.h"
#include "process/service.h"
#include "profile/attributes.h"

#define FIRST_RETRY_NS (100 * NS_PER_MS)
#define LAST_RETRY_NS (2 * NS_PER_MINUTE)

enum {
	SHORT_ID_LENGTH = 12 /* as `docker ps` shows it */
};

struct container_id {
	char text[CONTAINER_ID_LENGTH + 1];
};

struct container {
	struct container_id id;
	struct container_names names;
	int64_t retry_ns, retry_gap_ns; /* the first is 0 unless a search is to come */
	bool is_in_use;
};

struct search {
	struct job job;
	const char *proc;
	struct container_id id;
	struct container_names names;
};

void owners_init(struct collector *collector)
{
	collector->containers = TABLE_INIT(struct container_id, struct container);
}

void owners_deinit(struct collector *collector)
{
	table_for_each(struct container, container, &collector->containers)
		container_names_deinit(&container->names);
	table_deinit(&collector->containers);
	free(collector->own_cgroup);
}

/* False if the cgroup is no container's. */
static bool container_id_in(const char *cgroup, struct container_id *id)
{
	AUTO_FREE char *text = cgroup ? describe_container(cgroup) : NULL;

	if (text)
		memcpy(id->text, text, sizeof(id->text));
	return text;
}

/* If we run in a container ourselves, the first process has the node's files. */
static void find_names(struct job *job, void *tool)
{
	struct search *search = (struct search *)job;
	AUTO_FREE char *root = xasprintf("%s/1/root", search->proc);

	(void)tool;
	if (!container_find_names("/", search->id.text, &search->names))
		container_find_names(root, search->id.text, &search->names);
}

static void take_names(struct job *job, void *context)
{
	struct search *search = (struct search *)job;
	struct collector *collector = context;
	struct container *container = table_find(&collector->containers, &search->id);

	if (!container || container->names.service)
		return;
	container->names = search->names;
	search->names = (struct container_names){ 0 };
	container->retry_gap_ns =
		container->retry_gap_ns ? 2 * container->retry_gap_ns : FIRST_RETRY_NS;
	if (container->names.service || container->retry_gap_ns > LAST_RETRY_NS)
		return;
	container->retry_ns = host_now_ns(&collector->options.host) + container->retry_gap_ns;
	collector->has_nameless_containers = true;
}

static void search_deinit(struct job *job, void *context)
{
	(void)context;
	container_names_deinit(&((struct search *)job)->names);
}

static void search_for(struct collector *collector, struct container *container)
{
	container->retry_ns = 0;
	workers_submit(collector->file_workers,
		       &NEW(struct search, { find_names, take_names, search_deinit },
			    collector->options.host.proc, container->id)
				->job);
}

void owners_note_cgroup(struct collector *collector, const char *cgroup, bool is_our_own)
{
	struct container_id id;
	bool is_new;

	if (is_our_own && !collector->own_cgroup)
		collector->own_cgroup = xstrdup(cgroup);
	if (!container_id_in(cgroup, &id))
		return;
	struct container *container = table_add(&collector->containers, &id, &is_new);

	if (is_new)
		search_for(collector, container);
}

void owners_poll(struct collector *collector)
{
	if (!collector->has_nameless_containers || collector->has_stopped)
		return;
	int64_t now_ns = host_now_ns(&collector->options.host);

	collector->has_nameless_containers = false;
	table_for_each(struct container, container, &collector->containers) {
		if (container->retry_ns && container->retry_ns <= now_ns)
			search_for(collector, container);
		collector->has_nameless_containers |= container->retry_ns != 0;
	}
}

static void set(struct profile *profile, uint32_t *attributes, const char *key, const char *value)
{
	if (value && *value)
		*attributes = profile_set_attribute(profile, *attributes, key,
						    profile_intern(profile, value));
}

uint32_t owners_own_attributes(struct profile *profile, const struct process *process)
{
	AUTO_FREE char *container = process->cgroup ? describe_container(process->cgroup) : NULL;
	const struct string_vec *resource = &process->context.resource;
	uint32_t attributes = NO_ATTRIBUTES;

	for (size_t i = 0; i < resource->count; i += 2)
		set(profile, &attributes, resource->items[i], resource->items[i + 1]);
	set(profile, &attributes, ATTRIBUTE_SERVICE, process->context.service ?: process->service);
	set(profile, &attributes, ATTRIBUTE_CONTAINER, container);
	set(profile, &attributes, ATTRIBUTE_CGROUP, process->cgroup);
	return attributes;
}

static struct container *container_of(const struct collector *collector, const char *cgroup)
{
	struct container_id id;

	return container_id_in(cgroup, &id) ? table_find(&collector->containers, &id) : NULL;
}

/* What runs beside us, such as the recorded command, is not a part of our own unit or container. */
static char *name_service(const struct collector *collector, const char *name,
			  const char *command_line, const char *cgroup)
{
	const struct container *container = container_of(collector, cgroup);
	bool is_ours =
		cgroup && collector->own_cgroup && strcmp(cgroup, collector->own_cgroup) == 0;
	AUTO_FREE char *unit = service_unit(cgroup);
	char *service = is_ours ? NULL : service_of_unit(unit);

	if (!service && !is_ours && container)
		return container->names.service ? xstrdup(container->names.service)
						: xstrndup(container->id.text, SHORT_ID_LENGTH);
	return service ?: service_of_command(name, command_line);
}

char *owners_service(const struct collector *collector, const struct process *process)
{
	const char *own = process->context.service ?: process->service;

	return own && *own ? xstrdup(own)
			   : name_service(collector, process->name, process->command_line,
					  process->cgroup);
}

static void describe_row(struct collector *collector, struct profile_process *row)
{
	struct profile *profile = collector->chunk->profile;
	const char *cgroup = profile_string(
		profile, profile_attribute(profile, row->attributes, ATTRIBUTE_CGROUP));
	const struct container *container = container_of(collector, cgroup);
	AUTO_FREE char *unit = service_unit(cgroup);

	if (profile_attribute(profile, row->attributes, ATTRIBUTE_SERVICE) == NO_INDEX) {
		AUTO_FREE char *service =
			name_service(collector, profile_string(profile, row->name),
				     profile_string(profile, row->command_line), cgroup);

		set(profile, &row->attributes, ATTRIBUTE_SERVICE, service);
	}
	set(profile, &row->attributes, ATTRIBUTE_UNIT, unit);
	if (!container)
		return;
	set(profile, &row->attributes, ATTRIBUTE_CONTAINER_NAME, container->names.name);
	set(profile, &row->attributes, ATTRIBUTE_POD, container->names.pod);
	set(profile, &row->attributes, ATTRIBUTE_NAMESPACE, container->names.namespace);
}

static void forget_unused_containers(struct collector *collector)
{
	table_for_each(struct live_entry, entry, &collector->processes) {
		struct container *container =
			container_of(collector, ((const struct process *)entry->task)->cgroup);

		if (container)
			container->is_in_use = true;
	}
	for (uint32_t row = collector->containers.count; row-- > 0;) {
		struct container *container = table_row(&collector->containers, row);

		if (container->is_in_use) {
			container->is_in_use = false;
			continue;
		}
		container_names_deinit(&container->names);
		table_remove(&collector->containers, row);
	}
}

void owners_close_chunk(struct collector *collector)
{
	struct profile *profile = collector->chunk->profile;

	for (uint32_t row = 0; row < profile->processes.count; row++)
		if (row != collector->cpu_track_process)
			describe_row(collector, &profile->processes.items[row]);
	if (collector->containers.count)
		forget_unused_containers(collector);
}
