#include "runtime/jit/history.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "runtime/jit/formats.h"

enum {
	/* Beyond one for each address. An address that needs more has no name from then on. */
	LOAD_LIMIT = 1 << 16,
	WORK_LIMIT = 1 << 26,
};

void jit_history_init(struct jit_history *history, struct u64_vec addresses, int64_t begin_ns,
		      int64_t end_ns)
{
	*history = (struct jit_history){ .begin_ns = begin_ns, .end_ns = end_ns };
	sort_by_leading_u64(addresses.items, addresses.count, sizeof(uint64_t));
	vec_for_each(address, &addresses)
		if (address == addresses.items || address[-1] != *address)
			vec_push(&history->addresses, (struct jit_address){ *address });
}

static void forget_file(struct jit_history *history)
{
	vec_for_each(address, &history->addresses)
		vec_free(&address->loads);
	file_buffer_release(&history->buffer);
	history->load_count = history->work = 0;
	history->has_entries = false;
}

void jit_history_deinit(struct jit_history *history)
{
	forget_file(history);
	vec_free(&history->addresses);
}

static void read_span(struct jit_history *history, struct jit_span span)
{
	history->buffer.ahead_offset = (uint64_t)span.to_offset + JIT_NAME_LIMIT_BYTES;
	if (history->is_dump)
		history->has_entries |= jitdump_read(history, span);
	else
		perf_map_read(history, span);
	history->buffer.ahead_offset = 0;
}

/* Reads the spans that the index has for the addresses, in the file's order. */
static void read_indexed(struct jit_history *history, const struct jit_index *index)
{
	CLEANUP(vec_free) struct u64_vec spans = { 0 };
	struct jit_span open = { 0 };

	vec_for_each(address, &history->addresses) {
		const struct jit_span *span = jit_index_find(index, address->runtime_address);

		if (span)
			vec_push(&spans, (uint64_t)span->from_offset << 32 | span->to_offset);
	}
	sort_by_leading_u64(spans.items, spans.count, sizeof(uint64_t));
	vec_for_each(span, &spans) {
		if (*span >> 32 > open.to_offset) {
			read_span(history, open);
			open.from_offset = *span >> 32;
		}
		open.to_offset = MAX(open.to_offset, (uint32_t)*span);
	}
	read_span(history, open);
}

/* Takes in what was written before the history begins. Returns where the rest starts. */
static uint32_t read_past(struct jit_history *history)
{
	struct jit_index *index = history->file->index;
	WHILE_LOCKED(&index->lock);

	jit_index_check(index, &history->buffer);
	if (!index->has_been_read || history->begin_ns < index->end_ns) {
		index->has_been_read = true;
		return 0;
	}
	history->is_indexing = true;
	read_span(history, (struct jit_span){ index->end_offset, history->file_bytes });
	history->is_indexing = false;
	jit_index_commit(index, &history->buffer, history->begin_ns);
	history->has_entries |= index->end_offset;
	read_indexed(history, index);
	return index->end_offset;
}

static bool read_file(struct jit_history *history, const struct jit_files *files, bool is_dump)
{
	struct stat status;

	history->files = files;
	history->is_dump = is_dump;
	history->file = is_dump ? &files->dump : &files->map;
	history->buffer.fd = history->file->fd;
	if (!jit_file_is_current(files, history->file) || fstat(history->file->fd, &status) ||
	    status.st_size > UINT32_MAX)
		return false;
	history->file_bytes = status.st_size;
	read_span(history, (struct jit_span){ read_past(history), history->file_bytes });
	if (!history->has_entries || history->work >= WORK_LIMIT) {
		forget_file(history);
		return false;
	}
	if (is_dump)
		jitdump_name_moved_code(history);
	return true;
}

bool jit_history_read(struct jit_history *history, const struct jit_files *files)
{
	return read_file(history, files, true) || read_file(history, files, false);
}

void jit_history_date(const struct jit_history *history, struct jit_load *load)
{
	const struct sighting *seen = history->file->sightings.items;
	size_t count = history->file->sightings.count;
	size_t after = PARTITION_POINT(i, count, seen[i].size_bytes <= load->name_offset);

	load->earliest_ns = after ? seen[after - 1].last_ns : INT64_MIN;
	load->latest_ns = after < count ? seen[after].first_ns : INT64_MAX;
}

static void add_at(struct jit_history *history, struct jit_address *address, struct jit_load load)
{
	if (load.latest_ns <= history->begin_ns) {
		history->load_count -= address->loads.count;
		address->loads.count = 0;
	}
	if (address->loads.count) {
		const struct jit_load *last = vec_last(&address->loads);

		load.earliest_ns = MAX(load.earliest_ns, last->earliest_ns);
		load.latest_ns = MAX(load.latest_ns, last->latest_ns);
		if (load.earliest_ns > history->end_ns && load.earliest_ns > last->earliest_ns)
			return;
		if (history->load_count >= history->addresses.count + LOAD_LIMIT) {
			if (!last->name_offset && !last->moved_index)
				return;
			load.name_offset = load.moved_index = 0;
		}
	} else if (!address->loads.items) {
		/* Nearly every address has just the one. */
		address->loads.items = xcalloc(address->loads.capacity = 1, sizeof(load));
	}
	vec_push(&address->loads, load);
	history->load_count++;
}

static size_t first_from(const struct jit_history *history, uint64_t runtime_address)
{
	return PARTITION_POINT(i, history->addresses.count,
			       history->addresses.items[i].runtime_address < runtime_address);
}

bool jit_history_add(struct jit_history *history, struct jit_load load, uint64_t size_bytes,
		     struct jit_span span)
{
	struct jit_address *addresses = history->addresses.items;

	history->has_entries = true;
	if (history->is_indexing) {
		if (load.latest_ns > history->begin_ns || !span.to_offset)
			return false;
		size_bytes = MIN(size_bytes, UINT64_MAX - load.start);
		jit_index_add(history->file->index,
			      (struct jit_piece){ load.start, load.start + size_bytes, span });
		return true;
	}
	for (size_t i = first_from(history, load.start);
	     i < history->addresses.count && addresses[i].runtime_address - load.start < size_bytes;
	     i++, history->work++)
		add_at(history, &addresses[i], load);
	return history->work < WORK_LIMIT;
}

struct jit_candidates jit_history_find(const struct jit_history *history, uint64_t runtime_address,
				       int64_t time_ns)
{
	const struct jit_address *address =
		&history->addresses.items[first_from(history, runtime_address)];
	const struct jit_load *loads = address->loads.items;
	size_t count = address->loads.count;
	struct jit_candidates found = { .from_ns = INT64_MIN, .until_ns = INT64_MAX };

	if (!count)
		return found;
	/* Code may be reported after it has begun to run, even as late as the exit. */
	int64_t asked_ns = MAX(time_ns, loads[0].earliest_ns);
	size_t certain = PARTITION_POINT(i, count, loads[i].latest_ns <= asked_ns);
	size_t possible = PARTITION_POINT(i, count, loads[i].earliest_ns <= asked_ns);

	found.loads = loads + (certain ? certain - 1 : 0);
	found.count = loads + possible - found.loads;
	if (time_ns >= loads[0].earliest_ns)
		found.from_ns = MAX(loads[possible - 1].earliest_ns,
				    certain ? loads[certain - 1].latest_ns : INT64_MIN);
	found.until_ns = MIN(certain < count ? loads[certain].latest_ns : INT64_MAX,
			     possible < count ? loads[possible].earliest_ns : INT64_MAX);
	return found;
}
