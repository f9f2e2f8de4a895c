#include "describe.h"

#include <inttypes.h>

#include "test.h"

#define TEXT(id) (profile_string(profile, id) ?: "(none)")

static void print_lib(FILE *out, const struct profile *profile, uint32_t row)
{
	if (row == NO_INDEX)
		return;
	const struct profile_lib *lib = profile_lib(profile, row);

	fprintf(out, " lib %s %s %s %s %s %s", TEXT(lib->name), TEXT(lib->path),
		TEXT(lib->debug_path), TEXT(lib->arch), TEXT(lib->code_id), TEXT(lib->breakpad_id));
}

static void print_frame(FILE *out, const struct profile *profile, const struct profile_frame *frame)
{
	const struct profile_func *func = profile_func(profile, frame->func);
	const struct profile_category *category = &profile->categories.items[frame->category];

	fprintf(out, "[%s line %u flags %u", TEXT(func->name), func->line, func->flags);
	print_lib(out, profile, func->lib);
	if (func->source != NO_INDEX)
		fprintf(out, " in %s %s", TEXT(profile_source(profile, func->source)->filename),
			profile_source(profile, func->source)->content ?: "(none)");
	fprintf(out, " at %x %u:%u depth %u %s %s %s", frame->relative_address, frame->line,
		frame->column, frame->inline_depth, TEXT(category->name), TEXT(category->color),
		TEXT(category->subcategories.items[frame->subcategory]));
	print_lib(out, profile, frame->lib);
	if (frame->symbol != NO_INDEX) {
		const struct profile_symbol *symbol = profile_symbol(profile, frame->symbol);

		fprintf(out, " symbol %s %x+%u", TEXT(symbol->name), symbol->relative_address,
			symbol->size_bytes);
		print_lib(out, profile, symbol->lib);
	}
	fputc(']', out);
}

static void print_stack(FILE *out, const struct profile *profile, uint32_t stack)
{
	for (; stack != NO_INDEX; stack = profile_stack(profile, stack)->parent)
		print_frame(out, profile,
			    profile_frame(profile, profile_stack(profile, stack)->frame));
}

static void print_attributes(FILE *out, const struct profile *profile, uint32_t set)
{
	attributes_for_each(each, profile, set)
		fprintf(out, " %s=%s ", TEXT(each->key), TEXT(each->value));
}

static void print_marker(FILE *out, const struct profile *profile,
			 const struct profile_marker *marker)
{
	fprintf(out, "\nmarker %s phase %u %" PRId64 " %" PRId64 " %s ", TEXT(marker->name),
		marker->phase, marker->start_ns, marker->end_ns,
		TEXT(profile->categories.items[marker->category].name));
	print_stack(out, profile, marker->stack);
	if (marker->schema == NO_INDEX)
		return;
	const struct marker_schema *schema = &profile->schemas.items[marker->schema];
	uint32_t next_value = marker->first_value;

	fprintf(out, " %s %s %s %u", TEXT(schema->name), TEXT(schema->description),
		TEXT(schema->label), schema->display);
	vec_for_each(field, &schema->fields) {
		union marker_value value = profile->marker_values.items[next_value++];

		fprintf(out, " %s %s %s=", TEXT(field->key), TEXT(field->label),
			TEXT(field->format));
		if (field->kind == FIELD_NUMBER)
			fprintf(out, "%a", value.number);
		else if (field->kind == FIELD_STRING)
			fputs(TEXT(value.string), out);
		else
			fprintf(out, "%u.%u", value.task.number, value.task.reuse);
	}
}

static void print_thread(FILE *out, const struct profile *profile,
			 const struct profile_thread *thread)
{
	fprintf(out, "\nthread %u.%u %" PRIx64 " of %u %s main %d cpu %d %" PRId64 " %" PRId64,
		thread->tid.number, thread->tid.reuse, thread->identity, thread->process,
		TEXT(thread->name), thread->is_main, thread->is_cpu_track, thread->start_ns,
		thread->end_ns);
	vec_for_each(sample, &thread->samples) {
		const struct profile_series *series = profile_series(profile, sample->series);

		fprintf(out, "\nsample %" PRId64 " cpu %" PRIu64 " %s %" PRIu64 " %s count %u ",
			sample->time_ns, (uint64_t)sample->cpu_ns, TEXT(series->name),
			sample->value, TEXT(series->unit), (unsigned int)sample->count);
		print_attributes(out, profile, sample->attributes);
		print_stack(out, profile, sample->stack);
	}
	vec_for_each(marker, &thread->markers)
		print_marker(out, profile, marker);
}

char *describe_stack(const struct profile *profile, uint32_t stack)
{
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	print_stack(out, profile, stack);
	fclose(out);
	return text;
}

char *describe_profile(const struct profile *profile)
{
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	fprintf(out, "%s %s %s %s %u cpus %" PRId64 " %" PRId64 " %" PRId64 " every %" PRId64,
		TEXT(profile->title), TEXT(profile->arguments), TEXT(profile->system),
		TEXT(profile->cpu_name), profile->cpu_count, profile->start_unix_ns,
		profile->begin_ns, profile->end_ns, profile->interval_ns);
	vec_for_each(process, &profile->processes) {
		fprintf(out, "\nprocess %u.%u %" PRIx64 " %s %s parent %u %" PRId64 " %" PRId64,
			process->pid.number, process->pid.reuse, process->identity,
			TEXT(process->name), TEXT(process->command_line), process->parent_pid,
			process->start_ns, process->end_ns);
		print_attributes(out, profile, process->attributes);
	}
	vec_for_each(thread, &profile->threads)
		print_thread(out, profile, thread);
	vec_for_each(counter, &profile->counters)
		vec_for_each(point, &counter->points)
			fprintf(out, "\ncounter %d of %u %" PRId64 " %" PRId64, counter->kind,
				counter->process, point->time_ns, point->level);
	vec_for_each(gap, &profile->gaps)
		fprintf(out, "\ngap %" PRId64 " %" PRId64, gap->start_ns, gap->end_ns);
	vec_for_each(fact, &profile->facts)
		fprintf(out, "\nfact %s %s %s %s %a", TEXT(fact->section), TEXT(fact->label),
			TEXT(fact->format), TEXT(fact->text), fact->number);
	fclose(out);
	return text;
}

void assert_same_profile(const struct profile *actual, const struct profile *expected)
{
	AUTO_FREE char *got = describe_profile(actual);
	AUTO_FREE char *wanted = describe_profile(expected);
	size_t line = 0;

	for (size_t at = 0; got[at] || wanted[at]; at++) {
		if (got[at] != wanted[at])
			fail_msg("got\n%.*s\ninstead of\n%.*s", (int)strcspn(got + line, "\n"),
				 got + line, (int)strcspn(wanted + line, "\n"), wanted + line);
		if (got[at] == '\n')
			line = at + 1;
	}
}

void add_profile_totals(struct profile_totals *totals, const struct profile *profile)
{
	vec_for_each(thread, &profile->threads) {
		const char *name = TEXT(thread->name);

		totals->sample_rows += thread->samples.count;
		totals->markers += thread->markers.count;
		vec_for_each(sample, &thread->samples) {
			AUTO_FREE char *stack = describe_stack(profile, sample->stack);

			totals->weight += sample->value;
			totals->count += sample->count;
			totals->cpu_ns += sample->cpu_ns;
			totals->weight_by_identity += sample->value * thread->identity;
			totals->weight_by_name_and_stack +=
				sample->value *
				(hash_bytes(stack, strlen(stack)) ^ hash_bytes(name, strlen(name)));
		}
		vec_for_each(marker, &thread->markers)
			if (marker->phase == MARKER_INTERVAL && marker->schema != NO_INDEX)
				totals->marked_ns += marker->end_ns - marker->start_ns;
	}
}
