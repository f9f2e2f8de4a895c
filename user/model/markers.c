#include "model/markers.h"

#include "profile/spans.h"
#include "profile/stalls.h"

#define TEXT "unique-string"

struct field_definition {
	const char *key, *label, *format;
};

struct schema_definition {
	const char *name, *description, *label;
	struct field_definition fields[ARRAY_SIZE(((struct new_marker *)0)->values)];
	uint32_t extra_display;
	uint8_t category;
};

#define PROBE_SCHEMA(name, description)                                                           \
	{                                                                                         \
		name, description, "{marker.data.text}",                                          \
			{ { "text", "Text", TEXT }, { "note", "Note", TEXT } }, SHOW_IN_TIMELINE, \
			CATEGORY_USER                                                             \
	}

static const struct schema_definition definitions[MARKER_KIND_COUNT] = {
	[MARKER_PROCESS] = { "Process",
			     "What a process runs, and where.",
			     "{marker.data.command}",
			     { { "command", "Command line", TEXT },
			       { "parent", "Parent", "pid" },
			       { "cgroup", "Cgroup", TEXT },
			       { "container", "Container", TEXT } } },
	[MARKER_EXIT] = { "Exit",
			  "How a process ended.",
			  "{marker.data.status}",
			  { { "status", "Status", TEXT } } },
	[MARKER_AWAKE] = { "Awake",
			   "The thread was on a CPU.",
			   "CPU {marker.data.cpu}",
			   { { "cpu", "CPU", "integer" } },
			   .category = CATEGORY_USER },
	[MARKER_RUNNABLE] = { "Runnable",
			      "The thread was ready, and waiting for a CPU.",
			      "{marker.data.reason}",
			      { { "reason", "Reason", TEXT } },
			      .category = CATEGORY_KERNEL },
	[MARKER_BLOCKED] = { "Blocked",
			     "The thread was waiting for something to happen.",
			     "{marker.data.reason}",
			     { { "reason", "Reason", TEXT } } },
	[MARKER_WAKEUP] = { "Wakeup",
			    "The thread was woken. The stack is the waker's.",
			    "by {marker.data.waker}",
			    { [WAKEUP_WAKER_NAME] = { "waker", "Woken by", TEXT },
			      [WAKEUP_WAKER_TID] = { "wakerTid", "Waker's thread", "tid" } },
			    .category = CATEGORY_KERNEL },
	[MARKER_LOSS] = { LOSS_SCHEMA,
			  "The profiler fell behind, and the kernel dropped events of any thread.",
			  "{marker.data.samples} samples, {marker.data.events} other events",
			  { { "samples", "Lost samples", "integer" },
			    { "events", "Other lost events", "integer" } },
			  SHOW_IN_TIMELINE },
	[MARKER_USER] = PROBE_SCHEMA("UserMarker", "A marker in the program's source."),
	[MARKER_CALL] = PROBE_SCHEMA("FunctionCall", "One call of a traced function."),
	[MARKER_PROBE] = PROBE_SCHEMA("Probe", "A USDT probe or a tracepoint was hit."),
	[MARKER_STALL] = { STALL_MARKER,
			   "The thread stayed away from its event loop.",
			   "{marker.data.note}",
			   { { "note", "Note", TEXT } },
			   SHOW_IN_TIMELINE,
			   CATEGORY_USER },
	/* Command lines seldom repeat, so an index would only add to them. */
	[MARKER_RUN] = { "Run",
			 "A brief process. Until the next run, the track's samples are its.",
			 "{marker.data.command}",
			 { [RUN_STATUS] = { "status", "Status", TEXT },
			   [RUN_PID] = { "pid", "Process", "pid" },
			   [RUN_PARENT] = { "parent", "Parent", "pid" },
			   [RUN_COMMAND_LINE] = { "command", "Command line", "string" } },
			 SHOW_IN_TIMELINE },
};

static size_t count_fields(const struct schema_definition *definition)
{
	size_t count = 0;

	while (count < ARRAY_SIZE(definition->fields) && definition->fields[count].key)
		count++;
	return count;
}

uint32_t markers_add_schema(struct profile *profile, enum marker_kind kind)
{
	const struct schema_definition *from = &definitions[kind];
	struct marker_schema *schema = vec_extend(&profile->schemas, 1);

	schema->name = profile_intern(profile, from->name);
	schema->description = profile_intern(profile, from->description);
	schema->label = profile_intern(profile, from->label);
	schema->display = SHOW_IN_CHART | SHOW_IN_TABLE | from->extra_display;
	for (size_t i = 0; i < count_fields(from); i++) {
		struct marker_field *field = vec_extend(&schema->fields, 1);

		field->key = profile_intern(profile, from->fields[i].key);
		field->label = profile_intern(profile, from->fields[i].label);
		field->format = profile_intern(profile, from->fields[i].format);
		field->kind = marker_field_kind(from->fields[i].format);
	}
	return profile->schemas.count - 1;
}

void markers_add_schemas(struct profile *profile)
{
	for (enum marker_kind kind = 0; kind < MARKER_RUN; kind++)
		markers_add_schema(profile, kind);
}

static bool is_defined_by(const struct profile *profile, const struct marker_schema *schema,
			  const struct schema_definition *definition)
{
	if (!profile_string_is(profile, schema->name, definition->name) ||
	    schema->fields.count != count_fields(definition))
		return false;
	for (size_t i = 0; i < schema->fields.count; i++)
		if (!profile_string_is(profile, schema->fields.items[i].key,
				       definition->fields[i].key) ||
		    !profile_string_is(profile, schema->fields.items[i].format,
				       definition->fields[i].format))
			return false;
	return true;
}

uint32_t markers_find_schema(const struct profile *profile, enum marker_kind kind)
{
	vec_for_each(schema, &profile->schemas)
		if (is_defined_by(profile, schema, &definitions[kind]))
			return schema - profile->schemas.items;
	return NO_INDEX;
}

void chunk_add_marker(struct chunk *chunk, uint32_t thread, const struct new_marker *marker)
{
	struct profile *profile = chunk->profile;
	bool is_instant = marker->end_ns == NO_TIME;
	struct profile_marker row = {
		.start_ns = marker->start_ns,
		.end_ns = is_instant ? 0 : marker->end_ns,
		.name = profile_intern(profile, marker->name),
		.schema = NO_INDEX,
		.first_value = profile->marker_values.count,
		.stack = marker->stack,
		.phase = is_instant ? MARKER_INSTANT : MARKER_INTERVAL,
	};

	if (marker->kind != MARKER_PLAIN) {
		row.schema = marker->kind;
		row.category = definitions[marker->kind].category;
		vec_append(&profile->marker_values, marker->values,
			   profile->schemas.items[marker->kind].fields.count);
	}
	vec_push(&profile->threads.items[thread].markers, row);
	chunk->timeline_bytes += sizeof(row);
}
