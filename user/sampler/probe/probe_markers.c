#include "sampler/probe/probe_markers.h"

#include <inttypes.h>

#include "collect/stacks.h"
#include "collect/tracks.h"
#include "profile/measure.h"

#define PLUMBLINE_NO_MARKERS
#include "plumbline/marker.h"

enum {
	OPEN_INTERVAL_LIMIT = 1 << 16,
	NESTING_LIMIT = 256
};
/* Above these bits, a return address may carry a signature. */
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

struct interval_key {
	uint64_t process; /* its identity */
	uint64_t what;	  /* a function's probe, or the hash of a marker's name */
	uint64_t where;	  /* the call's frame, or the marker's thread */
	uint64_t which;	  /* the call's return address, or the marker's depth */
};

struct interval {
	struct interval_key key;
	uint32_t pid;
	uint64_t losses;
	int64_t start_ns;
	enum marker_kind kind;
	char *name, *text;
	uint32_t row, stack; /* in the open chunk; none if it began in an earlier one */
};

void probe_markers_init(struct probe_markers *markers)
{
	markers->intervals = TABLE_INIT(struct interval_key, struct interval);
}

static void forget(struct probe_markers *markers, uint32_t index)
{
	struct interval *interval = table_row(&markers->intervals, index);

	free(interval->name);
	free(interval->text);
	table_remove(&markers->intervals, index);
}

void probe_markers_deinit(struct probe_markers *markers)
{
	while (markers->intervals.count)
		forget(markers, 0);
	table_deinit(&markers->intervals);
	vec_for_each(probe, &markers->meanings) {
		vec_for_each(field, &probe->fields)
			free(field->name);
		vec_free(&probe->fields);
		free(probe->name);
	}
	vec_free(&markers->meanings);
}

static void mark(struct probe_markers *markers, uint32_t row, const struct interval *interval,
		 int64_t end_ns, const char *note)
{
	const char *text = interval->text && *interval->text ? interval->text : NULL;

	track_add_marker(markers->collector, row,
			 (struct new_marker){ interval->kind,
					      interval->name,
					      interval->start_ns,
					      end_ns,
					      interval->stack,
					      { text_value(markers->collector->chunk, text),
						text_value(markers->collector->chunk, note) } });
}

static void mark_unfinished(struct probe_markers *markers, const struct interval *interval)
{
	if (interval->row != NO_INDEX)
		mark(markers, interval->row, interval, NO_TIME, "began here; no end was seen");
}

/* What a hit says, with borrowed texts. */
static struct interval describe(struct probe_markers *markers, struct thread *thread,
				const struct stack_event *event, enum marker_kind kind,
				const char *name, const char *text)
{
	return (struct interval){
		.pid = thread->process->pid,
		.losses = event->probe.losses,
		.start_ns = (int64_t)event->header.time_ns,
		.kind = kind,
		.name = (char *)name,
		.text = (char *)text,
		.row = track_row(markers->collector, thread),
		.stack = stacks_add(markers->collector, thread->process, event),
	};
}

static void begin(struct probe_markers *markers, struct interval_key key, struct interval interval)
{
	if (markers->intervals.count >= OPEN_INTERVAL_LIMIT) {
		mark_unfinished(markers, &interval);
		return;
	}
	interval.key = key;
	interval.name = xstrdup(interval.name);
	interval.text = xstrdup(interval.text);
	*(struct interval *)table_add(&markers->intervals, &key, NULL) = interval;
}

static void end(struct probe_markers *markers, struct thread *thread,
		const struct stack_event *event, struct interval_key key)
{
	uint32_t index = table_index(&markers->intervals, &key);

	if (index == NO_INDEX)
		return;
	const struct interval *interval = table_row(&markers->intervals, index);

	if (interval->losses == event->probe.losses)
		mark(markers, track_row(markers->collector, thread), interval,
		     (int64_t)event->header.time_ns, NULL);
	else
		mark_unfinished(markers, interval);
	forget(markers, index);
}

static struct bytes probe_data(const struct stack_event *event)
{
	const struct block *block = next_stack_block(event, NULL);

	if (!block || block->kind != BLOCK_PROBE_DATA)
		return (struct bytes){ 0 };
	return (struct bytes){ (const uint8_t *)(block + 1), block->size_bytes };
}

static const char *text_at(struct bytes data, size_t offset)
{
	struct reader reader = reader_at(data, offset);

	return reader_string(&reader);
}

static void handle_marker(struct probe_markers *markers, struct thread *thread,
			  const struct stack_event *event)
{
	const char *name = text_at(probe_data(event), 0);
	struct interval_key key = { thread->process->identity, hash_bytes(name, strlen(name)),
				    thread->kernel_start_ns ^ (uint64_t)thread->tid << 40, 0 };

	while (key.which < NESTING_LIMIT && table_find(&markers->intervals, &key))
		key.which++;
	if (event->probe.phase == PLUMBLINE_PHASE_END) {
		key.which--;
		end(markers, thread, event, key);
		return;
	}
	struct interval marker =
		describe(markers, thread, event, MARKER_USER, *name ? name : "Marker",
			 text_at(probe_data(event), PLUMBLINE_NAME_BYTES));

	/* The innermost frame is the header's own function. */
	marker.stack = chunk_caller(markers->collector->chunk, marker.stack);
	if (event->probe.phase != PLUMBLINE_PHASE_BEGIN) {
		mark(markers, marker.row, &marker, NO_TIME, NULL);
		return;
	}
	/* Past the limit, ends could no longer be told apart, so the open ones are given up. */
	if (key.which == NESTING_LIMIT)
		while (key.which-- > 0) {
			mark_unfinished(markers, table_find(&markers->intervals, &key));
			forget(markers, table_index(&markers->intervals, &key));
		}
	key.which = key.which < NESTING_LIMIT ? key.which : 0;
	begin(markers, key, marker);
}

static void handle_call(struct probe_markers *markers, struct thread *thread,
			const struct stack_event *event, const struct probe *probe)
{
	const struct probe_hit *hit = &event->probe;
	struct interval_key key = { thread->process->identity, cookie_probe(hit->cookie),
				    hit->frame, hit->return_address & ADDRESS_MASK };
	uint32_t earlier = table_index(&markers->intervals, &key);
	bool is_go = cookie_detail(hit->cookie);

	if (cookie_role(hit->cookie) != PROBE_ENTRY) {
		end(markers, thread, event, key);
		return;
	}
	if (earlier != NO_INDEX) {
		/* Go starts a function again after growing its stack. Elsewhere, it was thrown out
		 * of. */
		if (!is_go)
			mark_unfinished(markers, table_row(&markers->intervals, earlier));
		forget(markers, earlier);
	}
	begin(markers, key, describe(markers, thread, event, MARKER_CALL, probe->name, ""));
}

/* NULL if it could not be read. */
static const char *path_of(const struct stack_event *event, const struct probe_field *field)
{
	for (const struct block *block = NULL; (block = next_stack_block(event, block));)
		if (block->kind == BLOCK_PROBE_DATA && block->runtime_address == field->offset)
			return text_at(
				(struct bytes){ (const uint8_t *)(block + 1), block->size_bytes },
				0);
	return NULL;
}

static void print_field(FILE *out, const struct probe_field *field, const struct stack_event *event)
{
	const char *path = field->kind == PROBE_FIELD_PATH ? path_of(event, field) : NULL;
	struct bytes data = probe_data(event);
	struct bytes bytes = bytes_slice(data, field->offset, field->size_bytes);
	unsigned int unused_bits = 64 - 8 * MIN(MAX(bytes.size, 1), sizeof(uint64_t));
	uint64_t value = 0;

	reader_copy(&(struct reader){ bytes }, &value, MIN(bytes.size, sizeof(value)));
	if (field->kind == PROBE_FIELD_TEXT_LOCATION)
		bytes = bytes_slice(data, (uint16_t)value, (uint16_t)(value >> 16));
	int64_t signed_value = (int64_t)(value << unused_bits) >> unused_bits;

	fprintf(out, "%s%s=", ftell(out) ? " " : "", field->name);
	if (field->kind == PROBE_FIELD_TEXT || field->kind == PROBE_FIELD_TEXT_LOCATION)
		fprintf(out, "%.*s", (int)bytes.size, bytes.size ? (const char *)bytes.data : "");
	else if (path)
		fputs(path, out);
	else if (field->kind == PROBE_FIELD_SIGNED ||
		 (field->kind == PROBE_FIELD_UNTYPED && signed_value == (int32_t)signed_value))
		fprintf(out, "%" PRId64, signed_value);
	else /* Large values are most often addresses. */
		fprintf(out, value > UINT32_MAX ? "0x%" PRIx64 : "%" PRIu64, value);
}

static void count_hit(struct collector *collector, struct thread *thread,
		      const struct stack_event *event, const struct probe *probe, uint32_t stack)
{
	if (event->probe.weight)
		track_add_count(
			collector, thread,
			profile_name_series(collector->chunk->profile, probe->name, UNIT_COUNT),
			(int64_t)event->header.time_ns, stack, event->probe.weight);
}

static void handle_instant(struct probe_markers *markers, struct thread *thread,
			   const struct stack_event *event, const struct probe *probe)
{
	size_t count = MIN(probe->fields.count, event->probe.field_count), length;
	AUTO_FREE char *text = NULL;
	FILE *out = open_memstream(&text, &length);

	if (!out)
		return;
	for (size_t i = 0; i < count; i++)
		print_field(out, &probe->fields.items[i], event);
	fclose(out);
	struct interval marker = describe(markers, thread, event, MARKER_PROBE, probe->name, text);
	AUTO_FREE char *note =
		event->probe.weight > 1
			? xasprintf("its stack stands for %" PRIu64 " hits", event->probe.weight)
			: NULL;

	mark(markers, marker.row, &marker, NO_TIME, note);
	count_hit(markers->collector, thread, event, probe, marker.stack);
}

void probe_markers_hit(struct probe_markers *markers, struct thread *thread,
		       const struct stack_event *event)
{
	const struct probe_vec *probes = &markers->meanings;
	enum probe_role role = cookie_role(event->probe.cookie);
	uint32_t number = cookie_probe(event->probe.cookie);

	if (role == PROBE_MARKER)
		handle_marker(markers, thread, event);
	else if (role == PROBE_INSTANT)
		handle_instant(markers, thread, event, &probes->items[number]);
	else if (role == PROBE_COUNT)
		count_hit(markers->collector, thread, event, &probes->items[number],
			  stacks_add(markers->collector, thread->process, event));
	else
		handle_call(markers, thread, event, &probes->items[number]);
}

void probe_markers_flush(struct probe_markers *markers)
{
	for (uint32_t index = markers->intervals.count; index-- > 0;) {
		struct interval *interval = table_row(&markers->intervals, index);
		const struct process *process = find_process(markers->collector, interval->pid);

		mark_unfinished(markers, interval);
		interval->row = interval->stack = NO_INDEX;
		if (!process || process->identity != interval->key.process)
			forget(markers, index);
	}
}
