#include "profile/totals.h"

#include <sys/param.h>

#include "profile/attributes.h"
#include "profile/heap.h"
#include "profile/merge.h"
#include "profile/row_copier.h"
#include "profile/spans.h"

struct sum_key {
	uint32_t stack;
	uint32_t series : 8;
	uint32_t attributes : 24;
	uint32_t slot;
	/*
	 * Samples of unequal weight stay apart, so that a diff knows how certain their sum is. So
	 * do the heap's live blocks, by their ids, since a later piece may free them.
	 */
	uint32_t each_us;
};

struct sum {
	struct sum_key key;
	uint64_t value, cpu_ns, count;
};

/* A pool has zeros for its identity and its number. A task that is renamed gets a new row. */
struct task_key {
	uint64_t identity;
	uint64_t number;
	string_id name;
	uint32_t attributes;
};

struct track {
	struct task_key key;
	struct profile_thread thread; /* without samples until the end */
	uint64_t first_cpu_ns;	      /* which counts only if an earlier piece has the thread too */
	struct table sums;
};

struct owner {
	struct task_key key;
	struct profile_process process;
	struct table tracks;
};

struct totals {
	struct totals_options options;
	struct profile *profile;
	struct merger *headings;
	bool has_pieces;
	int64_t start_unix_ns, first_ns;
	struct table owners;
};

/* One piece on its way in. */
struct arrival {
	struct totals *totals;
	const struct profile *piece;
	struct row_copier copier;
	int64_t shift_ns;
	uint32_t block_series;
};

struct totals *totals_create(struct totals_options options)
{
	return NEW(struct totals, options, profile_create(), merger_create(),
		   .owners = TABLE_INIT(struct task_key, struct owner));
}

static void track_deinit(struct track *track)
{
	thread_deinit(&track->thread);
	table_deinit(&track->sums);
}

static void owner_deinit(struct owner *owner)
{
	table_for_each(struct track, track, &owner->tracks)
		track_deinit(track);
	table_deinit(&owner->tracks);
}

void totals_destroy(struct totals *totals)
{
	table_for_each(struct owner, owner, &totals->owners)
		owner_deinit(owner);
	table_deinit(&totals->owners);
	merger_destroy(totals->headings);
	profile_destroy(totals->profile);
	free(totals);
}

struct profile *totals_tables(struct totals *totals)
{
	return totals->profile;
}

static struct owner *owner_at(struct totals *totals, struct task_key key)
{
	bool is_new;
	struct owner *owner = table_add(&totals->owners, &key, &is_new);

	if (is_new)
		*owner = (struct owner){ key,
					 { .identity = key.identity,
					   .name = key.name,
					   .command_line = NO_INDEX,
					   .attributes = key.attributes,
					   .start_ns = NO_TIME,
					   .end_ns = NO_TIME },
					 TABLE_INIT(struct task_key, struct track) };
	return owner;
}

static struct track *track_at(struct owner *owner, struct task_key key, bool *is_new)
{
	struct track *track = table_add(&owner->tracks, &key, is_new);

	if (*is_new)
		*track = (struct track){ key,
					 { .identity = key.identity,
					   .name = key.name,
					   .start_ns = NO_TIME,
					   .end_ns = NO_TIME },
					 .sums = TABLE_INIT(struct sum_key, struct sum) };
	return track;
}

static struct track *pool_of_threads(struct owner *owner, string_id name)
{
	return track_at(owner, (struct task_key){ .name = name }, &(bool){ 0 });
}

static void add_sum(struct track *track, const struct sum *more)
{
	struct sum *sum = table_add(&track->sums, &more->key, NULL);

	sum->value += more->value;
	sum->cpu_ns += more->cpu_ns;
	sum->count += more->count;
}

/* Takes the track. */
static void move_to_pool(struct owner *owner, struct track track)
{
	struct track *pool = pool_of_threads(owner, track.key.name);

	table_for_each(struct sum, sum, &track.sums)
		add_sum(pool, sum);
	vec_append(&pool->thread.markers, track.thread.markers.items, track.thread.markers.count);
	track_deinit(&track);
}

static int64_t shifted(const struct arrival *arrival, int64_t time_ns)
{
	return time_ns == NO_TIME ? NO_TIME : time_ns + arrival->shift_ns;
}

static bool is_brief(const struct totals *totals, int64_t start_ns, int64_t end_ns)
{
	return !totals->options.keeps_brief_tasks && start_ns != NO_TIME && end_ns != NO_TIME &&
	       end_ns - start_ns < BRIEF_TASK_NS;
}

/* A pool has no command line, from which an old file's services follow. */
static uint32_t with_service(struct arrival *arrival, const struct profile_thread *thread,
			     uint32_t set)
{
	static const char *const keys[] = { ATTRIBUTE_UNIT, ATTRIBUTE_SERVICE };
	struct profile *profile = arrival->totals->profile;

	if (profile_attribute(profile, set, ATTRIBUTE_SERVICE) != NO_INDEX)
		return set;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		AUTO_FREE char *value =
			sample_attribute(arrival->piece, thread, NO_ATTRIBUTES, keys[i]);

		set = profile_set_attribute(profile, set, keys[i], profile_intern(profile, value));
	}
	return set;
}

/* Yields the key of the process's owner. A process that proves brief leaves its own for a pool. */
static struct task_key place_process(struct arrival *arrival, const struct profile_thread *thread)
{
	struct totals *totals = arrival->totals;
	struct profile_process process = arrival->piece->processes.items[thread->process];
	const string_id command_line = process.command_line;

	process.command_line = NO_INDEX;
	process = copy_process(&arrival->copier, process);
	struct task_key key = { process.identity, process.pid.number, process.name,
				process.attributes };
	uint32_t row = table_index(&totals->owners, &key);
	struct owner known = row == NO_INDEX ? (struct owner){ 0 }
					     : *(struct owner *)table_row(&totals->owners, row);

	process.start_ns =
		row == NO_INDEX ? shifted(arrival, process.start_ns) : known.process.start_ns;
	process.end_ns = shifted(arrival, process.end_ns);
	if (key.number && !is_brief(totals, process.start_ns, process.end_ns)) {
		process.command_line = copy_string(&arrival->copier, command_line);
		owner_at(totals, key)->process = process;
		return key;
	}
	key = (struct task_key){ 0, 0, key.name, with_service(arrival, thread, key.attributes) };
	if (known.key.number) {
		table_remove(&totals->owners, row);
		table_for_each(struct track, track, &known.tracks)
			move_to_pool(owner_at(totals, key), *track);
		table_deinit(&known.tracks);
	}
	return key;
}

static uint32_t kept_attributes(struct arrival *arrival, uint32_t set)
{
	const char *key = arrival->totals->options.kept_key;

	if (!key || set == NO_ATTRIBUTES)
		return NO_ATTRIBUTES;
	return profile_set_attribute(
		arrival->totals->profile, NO_ATTRIBUTES, key,
		copy_string(&arrival->copier, profile_attribute(arrival->piece, set, key)));
}

static void add_sample(struct arrival *arrival, struct track *track, struct profile_sample sample)
{
	const struct totals *totals = arrival->totals;
	const int64_t slot_ns = totals->options.slot_ns;
	const uint32_t set = sample.attributes;
	const bool is_block = sample.series == arrival->block_series;

	if ((!sample.value && !sample.cpu_ns && !sample.count) ||
	    (is_block && !profile_block(totals->profile, &sample)))
		return;
	if (!totals->options.keeps_sample_attributes)
		sample.attributes = NO_ATTRIBUTES;
	sample = copy_sample(&arrival->copier, sample);
	if (!totals->options.keeps_sample_attributes)
		sample.attributes = kept_attributes(arrival, set);
	struct sum_key key = { sample.stack, sample.series, sample.attributes };

	if (slot_ns)
		key.slot = MAX(sample.time_ns + arrival->shift_ns - totals->first_ns, 0) / slot_ns;
	if (sample.series == SERIES_CPU && sample.count)
		key.each_us = sample.value / sample.count / NS_PER_US;
	if (is_block)
		key.each_us = (uint32_t)sample.value;
	add_sum(track, &(struct sum){ key, sample.value, sample.cpu_ns, sample.count });
}

static bool is_of_lifetime(const struct profile *profile, const struct profile_marker *marker)
{
	string_id schema =
		marker->schema == NO_INDEX ? NO_INDEX : profile->schemas.items[marker->schema].name;

	return profile_string_is(profile, schema, PROCESS_MARKER) ||
	       profile_string_is(profile, schema, "Exit");
}

static void add_markers(struct arrival *arrival, struct track *track,
			const struct profile_thread *thread)
{
	vec_for_each(original, &thread->markers) {
		if (is_of_lifetime(arrival->piece, original))
			continue;
		struct profile_marker marker = copy_marker(&arrival->copier, *original);

		if (marker.phase != MARKER_END)
			marker.start_ns += arrival->shift_ns;
		if (marker.phase == MARKER_INTERVAL || marker.phase == MARKER_END)
			marker.end_ns += arrival->shift_ns;
		vec_push(&track->thread.markers, marker);
	}
}

static void add_thread(struct arrival *arrival, struct owner *owner,
		       const struct profile_thread *thread)
{
	struct task_key key = { thread->identity, thread->tid.number,
				copy_string(&arrival->copier, thread->name) };
	uint32_t row = key.number ? table_index(&owner->tracks, &key) : NO_INDEX;
	struct track *track = row == NO_INDEX ? NULL : table_row(&owner->tracks, row);
	int64_t start_ns = track ? track->thread.start_ns : shifted(arrival, thread->start_ns);
	int64_t end_ns = shifted(arrival, thread->end_ns);
	bool is_new = !track;

	if (owner->key.number && key.number &&
	    (thread->is_main || !is_brief(arrival->totals, start_ns, end_ns))) {
		track = track_at(owner, key, &is_new);
		track->thread.is_main = thread->is_main;
		track->thread.start_ns = start_ns;
		track->thread.end_ns = end_ns;
		if (is_new && thread->samples.count)
			track->first_cpu_ns = thread->samples.items[0].cpu_ns;
	} else {
		if (track) {
			struct track own = *track;

			table_remove(&owner->tracks, row);
			move_to_pool(owner, own);
		}
		track = pool_of_threads(owner, key.name);
		is_new &= thread->start_ns != NO_TIME;
	}
	vec_for_each(original, &thread->samples) {
		struct profile_sample sample = *original;

		if (is_new && original == thread->samples.items)
			sample.cpu_ns = 0;
		add_sample(arrival, track, sample);
	}
	if (arrival->totals->options.keeps_markers)
		add_markers(arrival, track, thread);
}

struct error *totals_add(struct totals *totals, const struct profile *piece)
{
	struct profile heading = *piece;

	heading.processes.count = heading.threads.count = heading.counters.count = 0;
	heading.blocks.count = 0;
	TRY(merger_add(totals->headings, &heading));
	if (!totals->has_pieces) {
		totals->has_pieces = true;
		totals->start_unix_ns = piece->start_unix_ns;
		totals->first_ns = piece->begin_ns;
	}
	struct arrival arrival = { totals, piece,
				   .shift_ns = piece->start_unix_ns - totals->start_unix_ns,
				   profile_block_series(piece) };
	AUTO_FREE struct task_key *keys = xcalloc(piece->processes.count, sizeof(*keys));
	AUTO_FREE bool *is_placed = xcalloc(piece->processes.count, sizeof(bool));

	row_copier_init(&arrival.copier, totals->profile, piece);
	profile_carry_blocks(totals->profile, piece, arrival.shift_ns);
	vec_for_each(thread, &piece->threads) {
		if (thread->is_cpu_track)
			continue;
		if (!is_placed[thread->process])
			keys[thread->process] = place_process(&arrival, thread);
		is_placed[thread->process] = true;
		add_thread(&arrival, owner_at(totals, keys[thread->process]), thread);
	}
	row_copier_deinit(&arrival.copier);
	return NULL;
}

/* A row's count and CPU time have few bits, so a large sum takes several rows. */
static void add_rows(struct sample_vec *samples, struct sum left, int64_t time_ns, uint64_t step)
{
	do {
		uint64_t count = MIN(left.count, UINT16_MAX), value = left.value;
		uint64_t cpu_ns = left.cpu_ns;

		if (count < left.count) {
			value = (unsigned __int128)(value / step) * count / left.count * step;
			cpu_ns = (unsigned __int128)cpu_ns * count / left.count;
		}
		cpu_ns = MIN(cpu_ns, MAX_SAMPLE_CPU_NS);
		vec_push(samples,
			 (struct profile_sample){ time_ns, value, cpu_ns, count, left.key.stack,
						  left.key.series, left.key.attributes });
		left.value -= value;
		left.cpu_ns -= cpu_ns;
		left.count -= count;
	} while (left.count || left.cpu_ns);
}

static int compare_sums(const void *a, const void *b)
{
	const struct sum_key *left = a, *right = b;

	return COMPARE(left->slot, right->slot) ?: COMPARE(left->stack, right->stack);
}

static int64_t middle_of_slot(const struct totals *totals, uint32_t slot)
{
	const struct profile *profile = totals->profile;
	int64_t slot_ns = totals->options.slot_ns ?: profile->end_ns - profile->begin_ns;
	int64_t start_ns = MIN(profile->begin_ns + slot * slot_ns, profile->end_ns);

	return start_ns + MIN(slot_ns, profile->end_ns - start_ns) / 2;
}

static void finish_track(struct totals *totals, struct track *track)
{
	struct profile *profile = totals->profile;
	struct sample_vec *samples = &track->thread.samples;

	if (track->sums.count)
		qsort(track->sums.rows, track->sums.count, sizeof(struct sum), compare_sums);
	vec_reserve(samples, track->sums.count + 1);
	vec_push(samples, (struct profile_sample){ profile->begin_ns, .cpu_ns = track->first_cpu_ns,
						   .stack = NO_INDEX });
	table_for_each(struct sum, sum, &track->sums)
		add_rows(samples, *sum, middle_of_slot(totals, sum->key.slot),
			 profile_step(profile, sum->key.series));
	track->thread.process = profile->processes.count - 1;
	vec_push(&profile->threads, track->thread);
	track->thread = (struct profile_thread){ 0 };
	table_deinit(&track->sums);
}

/* The same in every profile, so that a pool continues its track when profiles are joined. */
static uint64_t pool_identity(const struct profile *profile, struct task_key key)
{
	const char *name = profile_string(profile, key.name) ?: "";
	uint64_t hashes[2] = { hash_bytes(name, strlen(name)) };

	attributes_for_each(each, profile, key.attributes) {
		AUTO_FREE char *pair = xasprintf("%s=%s", profile_string(profile, each->key),
						 profile_string(profile, each->value));

		hashes[1] = hash_bytes(pair, strlen(pair));
		hashes[0] = hash_bytes(hashes, sizeof(hashes));
	}
	return hashes[0];
}

static void finish_owners(struct totals *totals)
{
	struct profile *profile = totals->profile;
	CLEANUP(table_deinit) struct table pids = TABLE_INIT(uint32_t, struct task_id);
	CLEANUP(table_deinit) struct table tids = TABLE_INIT(uint32_t, struct task_id);

	table_for_each(struct owner, owner, &totals->owners) {
		owner->process.pid = next_holder(&pids, owner->key.number);
		if (!owner->key.number)
			owner->process.identity = pool_identity(profile, owner->key);
		vec_push(&profile->processes, owner->process);
		table_for_each(struct track, track, &owner->tracks) {
			track->thread.tid = next_holder(&tids, track->key.number);
			if (!track->key.number)
				track->thread.identity = pool_identity(profile, track->key);
			if (!owner->key.number)
				track->thread.is_main = track == owner->tracks.rows;
			finish_track(totals, track);
		}
	}
	if (table_find(&tids, &(uint32_t){ 0 }))
		profile_add_text_fact(profile, "Recording", FACT_BRIEF_TASKS,
				      "Those of one name share a track");
}

struct profile *totals_finish(struct totals *totals)
{
	CLEANUP(profile_destroyp) struct profile *heading = merger_finish(totals->headings);
	struct profile *profile = totals->profile;

	if (!heading)
		return NULL;
	CLEANUP(row_copier_deinit) struct row_copier copier;

	row_copier_init(&copier, profile, heading);
	copy_heading(&copier);
	/* A share that one part lacks might look like that of the whole, if this is added again. */
	vec_for_each(fact, &heading->facts)
		if (!profile_string_is(heading, fact->format, "percentage") &&
		    !profile_string_is(heading, fact->label, FACT_BRIEF_TASKS) &&
		    !profile_string_is(heading, fact->label, FACT_SAMPLE_TIMES))
			vec_push(&profile->facts, copy_fact(&copier, *fact));
	profile_add_text_fact(profile, "Recording", FACT_SAMPLE_TIMES,
			      "Unknown, as the samples are added up");
	finish_owners(totals);
	profile_settle_heap(profile);
	return TAKE(totals->profile);
}
