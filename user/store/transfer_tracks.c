/* The half of a transfer that is a window's own; see transfer.h. */
#include <sys/param.h>

#include "base/units.h"
#include "profile/coarsen.h"
#include "profile/heap.h"
#include "profile/merge.h"
#include "store/transfer.h"

_Static_assert(sizeof(struct profile_process) == 48 && sizeof(struct profile_thread) == 96 &&
		       sizeof(struct profile_marker) == 40 &&
		       sizeof(struct profile_counter) == 32 && sizeof(struct profile_series) == 8 &&
		       sizeof(struct profile) == 736,
	       "a pack has to hold every member");

/* Of a time, a level or a size, so that a few can be added. */
#define LARGEST_AMOUNT (INT64_C(1) << 59)
#define LATEST_START_NS (INT64_C(1) << 62)

enum {
	FIELD_LIMIT = 64,
	PAGE_BYTES = 4096,
};

struct track_coder {
	struct transfer transfer;
	struct columns *columns;
	struct profile *profile;
	struct row_copier *copier;
	const struct profile *shared; /* whose stacks and categories the columns name */
	int64_t step_ns;	      /* of which most times are multiples */
	struct u32_vec sets;	      /* for reading: the row of each set of attributes */
	uint32_t highest_stack_plus_one, last_stack;
};

static uint64_t pass_number(struct track_coder *coder, enum column column, uint64_t value)
{
	return column_number(coder->columns, column, value);
}

static string_id pass_text(struct track_coder *coder, string_id id)
{
	return transfer_string(&coder->transfer, COLUMN_MISCELLANY, id, NO_INDEX);
}

static string_id pass_name(struct track_coder *coder, string_id id)
{
	return transfer_name(&coder->transfer, COLUMN_MISCELLANY, id);
}

static int64_t pass_time(struct track_coder *coder, enum column column, int64_t time_ns,
			 int64_t base_ns)
{
	time_ns = column_near(coder->columns, column, time_ns, base_ns, coder->step_ns);
	return columns_check(coder->columns, time_ns > -LARGEST_AMOUNT && time_ns < LARGEST_AMOUNT)
		       ? time_ns
		       : 0;
}

static double pass_double(struct track_coder *coder, enum column column, double number)
{
	union {
		double number;
		uint64_t bits;
	} both = { number };

	/* Reversed, the bytes of a round number are a small one. */
	both.bits = __builtin_bswap64(pass_number(coder, column, __builtin_bswap64(both.bits)));
	return both.number;
}

static void pass_heading(struct track_coder *coder)
{
	struct profile *profile = coder->profile;

	profile->title = pass_name(coder, profile->title);
	profile->arguments = pass_text(coder, profile->arguments);
	profile->system = pass_text(coder, profile->system);
	profile->cpu_name = pass_text(coder, profile->cpu_name);
	profile->cpu_count = pass_number(coder, COLUMN_MISCELLANY, profile->cpu_count);
	profile->start_unix_ns = (int64_t)transfer_below(&coder->transfer, COLUMN_MISCELLANY,
							 profile->start_unix_ns, LATEST_START_NS);
	profile->interval_ns = 1 + (int64_t)transfer_below(&coder->transfer, COLUMN_MISCELLANY,
							   profile->interval_ns - 1, NS_PER_HOUR);
	coder->step_ns = coarse_step_ns(profile->interval_ns);
	profile->begin_ns = pass_time(coder, COLUMN_MISCELLANY, profile->begin_ns, 0);
	profile->end_ns = pass_time(coder, COLUMN_MISCELLANY, profile->end_ns, 0);
	int64_t last_ns = profile->begin_ns;

	transfer_each(i, &coder->transfer, COLUMN_MISCELLANY, profile->gaps.count) {
		struct span *gap = transfer_item(&coder->transfer, &profile->gaps, i);

		gap->start_ns = pass_time(coder, COLUMN_MISCELLANY, gap->start_ns, last_ns);
		gap->end_ns = pass_time(coder, COLUMN_MISCELLANY, gap->end_ns, last_ns);
		columns_check(coder->columns,
			      last_ns <= gap->start_ns && gap->start_ns <= gap->end_ns);
		last_ns = gap->end_ns;
	}
	columns_check(coder->columns, last_ns <= profile->end_ns);
	transfer_each(i, &coder->transfer, COLUMN_MISCELLANY, profile->facts.count) {
		struct profile_fact *fact = transfer_item(&coder->transfer, &profile->facts, i);

		fact->section = pass_name(coder, fact->section);
		fact->label = pass_name(coder, fact->label);
		fact->format = pass_name(coder, fact->format);
		fact->text = pass_text(coder, fact->text);
		fact->number = pass_double(coder, COLUMN_MISCELLANY, fact->number);
	}
}

static void pass_sample_kinds(struct track_coder *coder)
{
	struct profile *profile = coder->profile;
	const bool is_reading = coder->columns->is_reading;

	transfer_each(i, &coder->transfer, COLUMN_MISCELLANY, profile->series.count) {
		struct profile_series series = *profile_series(profile, is_reading ? 0 : i);

		series.name = pass_name(coder, series.name);
		series.unit = pass_name(coder, series.unit);
		columns_check(coder->columns,
			      i < MAX_SERIES && profile_add_series(profile, series) == i);
	}
	profile->measure = transfer_below(&coder->transfer, COLUMN_MISCELLANY, profile->measure,
					  profile->series.count);
	profile->waits = transfer_below(&coder->transfer, COLUMN_MISCELLANY, profile->waits,
					WAITS_ADDED + 1);
	vec_push(&coder->sets, NO_ATTRIBUTES);
	transfer_each(i, &coder->transfer, COLUMN_MISCELLANY, profile->attributes.count - 1) {
		struct profile_attributes set =
			*profile_attributes(profile, is_reading ? 0 : i + 1);

		set.rest = transfer_below(&coder->transfer, COLUMN_MISCELLANY, set.rest, i + 1);
		set.key = pass_name(coder, set.key);
		set.value = pass_name(coder, set.value);
		vec_push(&coder->sets,
			 is_reading ? profile_set_attribute(profile, coder->sets.items[set.rest],
							    profile_string(profile, set.key),
							    set.value)
				    : i + 1);
	}
}

static uint32_t pass_set(struct track_coder *coder, enum column column, uint32_t set)
{
	return coder->sets.items[transfer_below(&coder->transfer, column, set, coder->sets.count)];
}

static void pass_schemas(struct track_coder *coder)
{
	struct profile *profile = coder->profile;

	transfer_each(i, &coder->transfer, COLUMN_MISCELLANY, profile->schemas.count) {
		struct marker_schema *schema =
			transfer_item(&coder->transfer, &profile->schemas, i);

		schema->name = pass_name(coder, schema->name);
		schema->description = pass_text(coder, schema->description);
		schema->label = pass_text(coder, schema->label);
		schema->display = pass_number(coder, COLUMN_MISCELLANY, schema->display);
		transfer_each(k, &coder->transfer, COLUMN_MISCELLANY, schema->fields.count) {
			struct marker_field *field =
				transfer_item(&coder->transfer, &schema->fields, k);

			field->key = pass_name(coder, field->key);
			field->label = pass_text(coder, field->label);
			field->format = pass_name(coder, field->format);
			field->kind = marker_field_kind(profile_string(profile, field->format));
			columns_check(coder->columns, k < FIELD_LIMIT);
		}
	}
}

static struct task_id pass_id(struct track_coder *coder, enum column column, struct task_id id,
			      uint32_t near)
{
	id.number = column_near(coder->columns, column, id.number, near, 1);
	id.reuse = pass_number(coder, COLUMN_LIFETIME, id.reuse);
	return id;
}

static uint64_t pass_identity(struct track_coder *coder, uint64_t identity, uint64_t likely)
{
	return pass_number(coder, COLUMN_LIFETIME, identity == likely)
		       ? likely
		       : column_bits(coder->columns, COLUMN_IDENTITY, identity);
}

/* A start or an end, which may be NO_TIME, or the likely one. */
static int64_t pass_bound(struct track_coder *coder, enum column column, int64_t time_ns,
			  int64_t likely_ns, int64_t base_ns)
{
	uint64_t code = pass_number(coder, COLUMN_LIFETIME,
				    time_ns == likely_ns ? 0 : 1 + (time_ns != NO_TIME));

	if (code <= 1)
		return code ? NO_TIME : likely_ns;
	return pass_time(coder, column, time_ns, base_ns == NO_TIME ? 0 : base_ns);
}

static void pass_processes(struct track_coder *coder)
{
	struct transfer *transfer = &coder->transfer;
	struct profile_process last = { .name = NO_INDEX };

	transfer_each(i, transfer, COLUMN_MISCELLANY, coder->profile->processes.count) {
		struct profile_process *process =
			transfer_item(transfer, &coder->profile->processes, i);

		process->pid = pass_id(coder, COLUMN_PID, process->pid, last.pid.number);
		/* A parent is the last one's, or else started just before its child. */
		if (pass_number(coder, COLUMN_PARENT, process->parent_pid == last.parent_pid))
			process->parent_pid = last.parent_pid;
		else
			process->parent_pid =
				column_near(coder->columns, COLUMN_PARENT, process->parent_pid,
					    process->pid.number, 1);
		process->name =
			transfer_string(transfer, COLUMN_PROCESS_NAME, process->name, last.name);
		process->attributes = pass_set(coder, COLUMN_PROCESS_KIND, process->attributes);
		transfer->text_column = COLUMN_COMMAND_TEXT;
		process->command_line =
			transfer_string(transfer, COLUMN_COMMAND, process->command_line, NO_INDEX);
		transfer->text_column = COLUMN_TEXT;
		process->start_ns =
			pass_bound(coder, COLUMN_START, process->start_ns, NO_TIME, last.start_ns);
		process->end_ns = pass_bound(coder, COLUMN_LENGTH, process->end_ns, NO_TIME,
					     process->start_ns);
		process->identity = pass_identity(coder, process->identity,
						  brief_process_identity(coder->profile, process));
		last = *process;
	}
}

enum stack_code {
	STACK_NONE,
	STACK_OLD,
	STACK_NEAR, /* the distance from the last one follows */
	STACK_NEW,  /* plus the number of rows since the highest so far */
};

enum {
	NEAR_STACK_ROWS = 63
};

static uint64_t stack_code(const struct track_coder *coder, uint32_t stack)
{
	if (stack == NO_INDEX)
		return STACK_NONE;
	if (stack >= coder->highest_stack_plus_one)
		return STACK_NEW + (uint64_t)stack - coder->highest_stack_plus_one;
	return stack - coder->last_stack <= NEAR_STACK_ROWS ? STACK_NEAR : STACK_OLD;
}

/* What is written stays as it is. */
static uint32_t pass_stack(struct track_coder *coder, uint32_t own)
{
	const bool is_reading = coder->columns->is_reading;
	uint64_t stack = coder->copier && !is_reading ? copy_stack(coder->copier, own) : own;
	uint64_t code = pass_number(coder, COLUMN_STACK_KIND, stack_code(coder, stack));

	if (code == STACK_NONE)
		return NO_INDEX;
	if (code == STACK_OLD)
		stack = column_wide(coder->columns, COLUMN_OLD_STACK, stack);
	else if (code == STACK_NEAR)
		stack = coder->last_stack +
			pass_number(coder, COLUMN_NEAR_STACK, stack - coder->last_stack);
	else
		stack = coder->highest_stack_plus_one + code - STACK_NEW;
	if (!columns_check(coder->columns, stack < coder->shared->stacks.count))
		return NO_INDEX;
	coder->highest_stack_plus_one = MAX(coder->highest_stack_plus_one, stack + 1);
	coder->last_stack = stack;
	if (!is_reading)
		return own;
	return coder->copier ? copy_stack(coder->copier, stack) : stack;
}

/* Most rows are one real sample of one interval, so the kind says all that is usual about a row. */
enum sample_kind {
	KIND_HAS_STACK = 1,
	KIND_IS_ODD = 2, /* its count and its value are not what its stack implies */
	KIND_HAS_CPU = 4,
	KIND_RAN_THROUGHOUT = 8, /* its CPU time is close to the time since the last row */
	KIND_HAS_ATTRIBUTES = 16,
	KIND_SERIES_SHIFT = 5,
};

static uint64_t kind_of(const struct track_coder *coder, const struct profile_sample *sample,
			int64_t last_ns)
{
	const bool has_stack = sample->stack != NO_INDEX;
	const int64_t cpu_ns = sample->cpu_ns;

	return has_stack * KIND_HAS_STACK |
	       (sample->count != has_stack ||
		sample->value != has_stack * profile_step(coder->profile, sample->series)) *
		       KIND_IS_ODD |
	       !!cpu_ns * KIND_HAS_CPU |
	       (cpu_ns && cpu_ns >= (sample->time_ns - last_ns) / 4 * 3 &&
		sample->time_ns > last_ns) *
		       KIND_RAN_THROUGHOUT |
	       !!sample->attributes * KIND_HAS_ATTRIBUTES | sample->series << KIND_SERIES_SHIFT;
}

static void pass_sample(struct track_coder *coder, struct profile_sample *sample, int64_t last_ns)
{
	struct columns *columns = coder->columns;
	const uint64_t kind = transfer_below(&coder->transfer, COLUMN_SAMPLE_KIND,
					     kind_of(coder, sample, last_ns),
					     coder->profile->series.count << KIND_SERIES_SHIFT);
	const bool has_stack = kind & KIND_HAS_STACK;

	sample->series = kind >> KIND_SERIES_SHIFT;
	const int64_t step = (int64_t)profile_step(coder->profile, sample->series);

	sample->time_ns = pass_time(coder, COLUMN_SAMPLE_TIME + (sample->series != SERIES_CPU),
				    sample->time_ns, last_ns);
	sample->stack = has_stack ? pass_stack(coder, sample->stack) : NO_INDEX;
	sample->count = kind & KIND_IS_ODD ? pass_number(coder, COLUMN_SAMPLE_REAL, sample->count)
					   : has_stack;
	sample->value = kind & KIND_IS_ODD
				? column_near(columns, COLUMN_SAMPLE_VALUE, (int64_t)sample->value,
					      sample->count * step, step)
				: has_stack * step;
	if (kind & KIND_HAS_CPU)
		sample->cpu_ns = column_near(
			columns, COLUMN_SAMPLE_CPU, sample->cpu_ns,
			kind & KIND_RAN_THROUGHOUT ? sample->time_ns - last_ns : 0, coder->step_ns);
	if (kind & KIND_HAS_ATTRIBUTES)
		sample->attributes = pass_set(coder, COLUMN_SAMPLE_ATTRIBUTES, sample->attributes);
}

static void pass_samples(struct track_coder *coder, struct profile_thread *thread)
{
	int64_t last_ns = thread->start_ns == NO_TIME ? 0 : thread->start_ns;

	transfer_each(i, &coder->transfer, COLUMN_SAMPLE_COUNT, thread->samples.count) {
		struct profile_sample *sample =
			transfer_item(&coder->transfer, &thread->samples, i);

		pass_sample(coder, sample, last_ns);
		columns_check(coder->columns, !i || sample->time_ns >= last_ns);
		last_ns = sample->time_ns;
	}
}

static void pass_marker_values(struct track_coder *coder, struct profile_marker *marker,
			       const struct profile_process *process)
{
	struct profile *profile = coder->profile;
	const struct marker_schema *schema = &profile->schemas.items[marker->schema];

	if (coder->columns->is_reading)
		marker->first_value = profile->marker_values.count;
	for (size_t i = 0; i < schema->fields.count; i++) {
		union marker_value *value = transfer_item(&coder->transfer, &profile->marker_values,
							  marker->first_value + i);
		enum column column =
			COLUMN_MARKER_VALUE +
			(marker->schema * 4 + i) % (COLUMN_MARKER_VALUE_END - COLUMN_MARKER_VALUE);

		if (schema->fields.items[i].kind == FIELD_NUMBER)
			value->number = pass_double(coder, column, value->number);
		else if (schema->fields.items[i].kind == FIELD_STRING)
			value->string = transfer_string(&coder->transfer, column, value->string,
							process->command_line);
		else
			value->task = pass_id(coder, column, value->task, process->parent_pid);
	}
}

static uint8_t pass_category(struct track_coder *coder, uint8_t own)
{
	const uint32_t *copies = coder->copier ? coder->copier->categories.items : NULL;
	const bool is_reading = coder->columns->is_reading;
	uint8_t category = transfer_below(&coder->transfer, COLUMN_MARKER,
					  copies && !is_reading ? copies[own] : own,
					  coder->shared->categories.count);

	return !is_reading ? own : copies ? copies[category] : category;
}

static void pass_markers(struct track_coder *coder, struct profile_thread *thread)
{
	struct transfer *transfer = &coder->transfer;
	struct profile *profile = coder->profile;
	int64_t last_ns = thread->start_ns;

	transfer_each(i, transfer, COLUMN_MARKER, thread->markers.count) {
		struct profile_marker *marker = transfer_item(transfer, &thread->markers, i);

		marker->name = transfer_name(transfer, COLUMN_MARKER, marker->name);
		marker->phase =
			transfer_below(transfer, COLUMN_MARKER, marker->phase, MARKER_END + 1);
		marker->category = pass_category(coder, marker->category);
		marker->schema =
			transfer_below(transfer, COLUMN_MARKER, (uint32_t)(marker->schema + 1),
				       profile->schemas.count + 1) -
			1;
		marker->start_ns = pass_bound(coder, COLUMN_MARKER_START, marker->start_ns,
					      thread->end_ns, last_ns);
		marker->end_ns = pass_bound(coder, COLUMN_MARKER_LENGTH, marker->end_ns, 0,
					    marker->start_ns);
		columns_check(coder->columns,
			      marker->start_ns != NO_TIME && marker->end_ns != NO_TIME);
		marker->stack = pass_number(coder, COLUMN_MARKER, marker->stack != NO_INDEX)
					? pass_stack(coder, marker->stack)
					: NO_INDEX;
		if (marker->schema != NO_INDEX)
			pass_marker_values(coder, marker,
					   &profile->processes.items[thread->process]);
		last_ns = MAX(marker->start_ns, marker->end_ns);
	}
}

static void pass_threads(struct track_coder *coder)
{
	struct transfer *transfer = &coder->transfer;
	struct profile *profile = coder->profile;
	uint32_t last_process = 0;

	transfer_each(i, transfer, COLUMN_MISCELLANY, profile->threads.count) {
		struct profile_thread *thread = transfer_item(transfer, &profile->threads, i);

		thread->process = last_process = column_near(coder->columns, COLUMN_THREAD,
							     thread->process, last_process, 1);
		if (!columns_check(coder->columns, thread->process < profile->processes.count))
			return;
		const struct profile_process *process = &profile->processes.items[thread->process];

		thread->tid = pass_id(coder, COLUMN_THREAD, thread->tid, process->pid.number);
		thread->identity = pass_identity(coder, thread->identity, process->identity);
		thread->name =
			transfer_string(transfer, COLUMN_THREAD, thread->name, process->name);
		thread->is_main = pass_number(coder, COLUMN_THREAD, thread->is_main);
		thread->is_cpu_track = pass_number(coder, COLUMN_THREAD, thread->is_cpu_track);
		thread->start_ns = pass_bound(coder, COLUMN_START, thread->start_ns,
					      process->start_ns, process->start_ns);
		thread->end_ns = pass_bound(coder, COLUMN_LENGTH, thread->end_ns, process->end_ns,
					    thread->start_ns);
		pass_samples(coder, thread);
		pass_markers(coder, thread);
	}
}

static void pass_counters(struct track_coder *coder)
{
	struct transfer *transfer = &coder->transfer;
	struct profile *profile = coder->profile;

	transfer_each(i, transfer, COLUMN_MISCELLANY, profile->counters.count) {
		struct profile_counter *counter = transfer_item(transfer, &profile->counters, i);
		struct counter_point last = { 0 };

		counter->kind =
			transfer_below(transfer, COLUMN_COUNTER, counter->kind, COUNTER_ENERGY + 1);
		counter->process = transfer_below(transfer, COLUMN_COUNTER, counter->process,
						  profile->processes.count);
		const bool is_memory = counter->kind == COUNTER_MEMORY;

		transfer_each(k, transfer, COLUMN_COUNTER, counter->points.count) {
			struct counter_point *point = transfer_item(transfer, &counter->points, k);

			point->time_ns =
				pass_time(coder, COLUMN_POINT_TIME, point->time_ns, last.time_ns);
			point->level = column_near(coder->columns, COLUMN_POINT_LEVEL + is_memory,
						   point->level, last.level,
						   is_memory ? PAGE_BYTES : coder->step_ns);
			columns_check(coder->columns, (!k || point->time_ns >= last.time_ns) &&
							      point->level > -LARGEST_AMOUNT &&
							      point->level < LARGEST_AMOUNT);
			last = *point;
		}
	}
}

static void pass_blocks(struct track_coder *coder)
{
	struct table *blocks = &coder->profile->blocks;
	struct heap_block block = { 0 };

	transfer_each(i, &coder->transfer, COLUMN_MISCELLANY, blocks->count) {
		const uint64_t last_id = block.id;

		if (!coder->columns->is_reading)
			block = *(struct heap_block *)table_row(blocks, i);
		block.id = column_near(coder->columns, COLUMN_BLOCK, (int64_t)block.id,
				       (int64_t)last_id, 1);
		block.freed_ns =
			pass_bound(coder, COLUMN_BLOCK_END, block.freed_ns, NEVER_FREED, 0);
		block.size_bytes = transfer_below(&coder->transfer, COLUMN_BLOCK_SIZE,
						  block.size_bytes, LARGEST_AMOUNT);
		block.weight_bytes = transfer_below(&coder->transfer, COLUMN_BLOCK_SIZE,
						    block.weight_bytes, LARGEST_AMOUNT);
		if (columns_check(coder->columns, block.freed_ns != NO_TIME) &&
		    coder->columns->is_reading)
			profile_note_block(coder->profile, block);
	}
}

void transfer_tracks(struct columns *columns, struct profile *profile, struct row_copier *copier)
{
	struct track_coder coder = { .columns = columns, profile, copier, profile };

	if (copier)
		coder.shared = columns->is_reading ? copier->from : copier->to;
	transfer_init(&coder.transfer, columns, profile, COLUMN_TEXT);
	coder.highest_stack_plus_one =
		pass_number(&coder, COLUMN_MISCELLANY, copier ? coder.shared->stacks.count : 0);
	pass_heading(&coder);
	pass_sample_kinds(&coder);
	pass_schemas(&coder);
	pass_processes(&coder);
	pass_threads(&coder);
	pass_counters(&coder);
	pass_blocks(&coder);
	transfer_deinit(&coder.transfer);
	vec_free(&coder.sets);
}
