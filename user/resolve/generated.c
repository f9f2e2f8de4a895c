#include "resolve/generated.h"

#include "profile/advice.h"
#include <sys/param.h>

#include "runtime/jit/names.h"

/* What a node became, and for which times. Zeros hold for no time. */
struct named_node {
	int64_t from_ns, until_ns;
	uint32_t node;
	bool is_stand_in;
};

struct named_site {
	struct site_key {
		uint64_t address, generator;
	} key;
	int64_t from_ns, until_ns;
	uint32_t first_frame, frame_count;
	bool is_stand_in;
};

struct renamer {
	struct chunk *chunk;
	struct table old_nodes;
	struct named_node *named; /* by old node */
	struct jit_history *histories, *last_read;
	struct table sites;
	struct u32_vec frames, path;
};

static const struct node *old_node(const struct renamer *renamer, uint32_t index)
{
	return table_row(&renamer->old_nodes, index);
}

static const struct jit_files *files_of(const struct renamer *renamer, uint32_t generator)
{
	return *(struct jit_files **)table_row(&renamer->chunk->generators, generator);
}

static void advise(struct profile *profile, const struct jit_files *files, const char *advice)
{
	uint32_t pid = 0;

	vec_for_each(thread, &profile->threads)
		if (thread->tid.number == files->task.tid)
			pid = profile->processes.items[thread->process].pid.number;
	profile_advise(profile, files->runtime->name, advice, pid);
}

static void read_history(struct renamer *renamer, uint32_t generator, struct u64_vec addresses)
{
	struct profile *profile = renamer->chunk->profile;
	const struct jit_files *files = files_of(renamer, generator);
	struct jit_history *history = &renamer->histories[generator];
	const struct runtime *advised = files->needs_no_flags ? NULL : files->runtime;
	int64_t zero_ns = renamer->chunk->event_zero_ns;

	jit_history_init(history, addresses, zero_ns + profile->begin_ns,
			 zero_ns + profile->end_ns);
	bool has_names = jit_history_read(history, files);

	if (!has_names && advised)
		advise(profile, files, advised->naming_advice);
	if (has_names && !history->is_dump && files->lacks_keeping_flag && advised)
		advise(profile, files, advised->keeping_advice);
	if (files->lacks_stack_flag && advised)
		advise(profile, files, advised->stack_advice);
	file_buffer_release(&history->buffer);
}

static void read_histories(struct renamer *renamer)
{
	uint32_t count = renamer->chunk->generators.count;
	AUTO_FREE struct u64_vec *addresses = xcalloc(count, sizeof(*addresses));

	table_for_each(struct node, node, &renamer->old_nodes)
		if (node_generator(renamer->chunk, node) != NO_INDEX)
			vec_push(&addresses[node_generator(renamer->chunk, node)], node->address);
	for (uint32_t i = 0; i < count; i++) {
		read_history(renamer, i, addresses[i]);
		vec_free(&addresses[i]);
	}
}

static const struct named_site *name_site(struct renamer *renamer, uint32_t generator,
					  uint64_t address, int64_t time_ns)
{
	struct named_site *site =
		table_add(&renamer->sites, &(struct site_key){ address, generator }, NULL);
	struct jit_history *history = &renamer->histories[generator];
	const struct jit_files *files = files_of(renamer, generator);

	if (site->from_ns <= time_ns && time_ns < site->until_ns)
		return site;
	/* Only one file's buffer is kept. */
	if (renamer->last_read && renamer->last_read != history)
		file_buffer_release(&renamer->last_read->buffer);
	renamer->last_read = history;
	struct jit_answer answer =
		jit_name(history, files->runtime, renamer->chunk->profile, address, time_ns);

	*site = (struct named_site){ site->key,		 answer.from_ns,
				     answer.until_ns,	 renamer->frames.count,
				     answer.frame_count, answer.is_stand_in };
	vec_append(&renamer->frames, answer.frames, answer.frame_count);
	return site;
}

static struct named_node name_node(struct renamer *renamer, struct node node,
				   struct named_node parent, int64_t time_ns)
{
	struct chunk *chunk = renamer->chunk;
	uint32_t generator = node_generator(chunk, &node);

	node.parent = parent.node;
	if (parent.is_stand_in && node.module == NODE_FRAME)
		node.parent = chunk_node(chunk, parent.node)->parent;
	if (generator == NO_INDEX)
		return (struct named_node){ parent.from_ns, parent.until_ns,
					    chunk_add_node(chunk, node) };
	const struct named_site *site = name_site(renamer, generator, node.address, time_ns);
	uint32_t top = parent.node;

	if (!site->frame_count)
		top = chunk_add_node(chunk, (struct node){ node.address, NODE_NO_FILE, top });
	for (uint32_t i = 0; i < site->frame_count; i++)
		top = chunk_add_node(chunk,
				     (struct node){ renamer->frames.items[site->first_frame + i],
						    NODE_FRAME, top });
	return (struct named_node){ MAX(parent.from_ns, site->from_ns),
				    MIN(parent.until_ns, site->until_ns), top, site->is_stand_in };
}

static uint32_t name_stack(struct renamer *renamer, uint32_t stack, int64_t profile_ns)
{
	int64_t time_ns = renamer->chunk->event_zero_ns + profile_ns;
	struct named_node named = { INT64_MIN, INT64_MAX, NO_INDEX };

	for (; stack != NO_INDEX; stack = old_node(renamer, stack)->parent) {
		const struct named_node *known = &renamer->named[stack];

		if (known->from_ns <= time_ns && time_ns < known->until_ns) {
			named = *known;
			break;
		}
		vec_push(&renamer->path, stack);
	}
	while (renamer->path.count) {
		stack = renamer->path.items[--renamer->path.count];
		named = renamer->named[stack] =
			name_node(renamer, *old_node(renamer, stack), named, time_ns);
	}
	return named.node;
}

void resolve_generated(struct chunk *chunk)
{
	if (!chunk->generators.count)
		return;
	AUTO_FREE struct named_node *named = xcalloc(chunk->nodes.count, sizeof(*named));
	AUTO_FREE struct jit_history *histories =
		xcalloc(chunk->generators.count, sizeof(*histories));
	struct renamer renamer = { chunk, chunk->nodes, named, histories,
				   .sites = TABLE_INIT(struct site_key, struct named_site) };

	chunk->nodes = TABLE_INIT(struct node, struct node);
	table_for_each(struct jit_files *, files, &chunk->generators) {
		struct jit_files *shared = *files;

		*files = jit_files_snapshot(shared, chunk->event_zero_ns + chunk->profile->end_ns);
		jit_files_unref(shared);
	}
	read_histories(&renamer);
	vec_for_each(thread, &chunk->profile->threads) {
		vec_for_each(sample, &thread->samples)
			sample->stack = name_stack(&renamer, sample->stack, sample->time_ns);
		vec_for_each(marker, &thread->markers)
			marker->stack = name_stack(&renamer, marker->stack,
						   marker->start_ns ?: marker->end_ns);
	}
	for (uint32_t i = 0; i < chunk->generators.count; i++)
		jit_history_deinit(&histories[i]);
	table_deinit(&renamer.old_nodes);
	table_deinit(&renamer.sites);
	vec_free(&renamer.frames);
	vec_free(&renamer.path);
}
