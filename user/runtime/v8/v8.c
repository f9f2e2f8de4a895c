/* V8, as in Node.js, as a runtime: telling the kernel of each process, and naming its frames. */
#include "base/thread.h"
#include "kernel/runtime_programs.h"
#include "kernel/source.h"
#include "profile/advice.h"
#include "runtime/v8/stack.h"
#include "runtime/v8/written_names.h"

#include "v8_programs.skel.h"

enum {
	FUNCTIONS_LIMIT_BYTES = 8 << 20, /* for all processes together */
	ROWS_LIMIT_BYTES = 2 << 20,
};

struct recording {
	struct source *const *kernel;
	struct table rows;
	uint32_t attachment_count;
	pthread_mutex_t lock; /* for the rest, and is never held while waiting for a process */
	VEC(struct attachment *) attachments;
	size_t function_bytes;
};

struct attachment {
	struct recording *recording;
	struct process_key key;
	uint32_t serial;
	struct v8_file file;
	atomic_bool is_warned_of; /* in this chunk, as its build is not supported */
	/* Under the recording's lock. */
	struct v8_functions *functions; /* NULL until it is needed */
	size_t counted_bytes;
};

struct notes {
	struct v8_functions *functions;
	struct v8_shown_vec shown;
};

struct row_key {
	uint64_t function_id;
	uint32_t attachment, line, tier, inline_depth;
};

struct row {
	struct row_key key;
	uint32_t row;
};

static void *create(struct source *const *kernel)
{
	return NEW(struct recording, kernel, TABLE_INIT(struct row_key, struct row),
		   .lock = PTHREAD_MUTEX_INITIALIZER);
}

static void close_chunk(void *state)
{
	struct recording *recording = state;

	table_deinit(&recording->rows);
	vec_for_each(each, &recording->attachments)
		(*each)->is_warned_of = false;
}

static void destroy(void *state)
{
	close_chunk(state);
	vec_free(&((struct recording *)state)->attachments);
	free(state);
}

/* NULL if the kernel has no part in it. */
static struct runtime_programs *programs_of(const struct attachment *attachment)
{
	struct source *const *kernel = attachment->recording->kernel;

	return kernel && *kernel && attachment->file.is_supported ? source_runtime_programs(*kernel)
								  : NULL;
}

static void *attach(void *state, const struct process_key *key, const struct runtime_file *base,
		    uint64_t bias)
{
	const struct v8_file *file = (const struct v8_file *)base;
	struct recording *recording = state;

	(void)bias; /* V8 maps its builtins a second time, so each frame's region must tell */
	if (!file->layout.version)
		return NULL;
	struct attachment *attachment =
		NEW(struct attachment, recording, *key, ++recording->attachment_count, *file);

	if (programs_of(attachment))
		runtime_programs_add_process(programs_of(attachment), v8_programs__elf_bytes, key,
					     &file->layout.process, sizeof(file->layout.process));
	WHILE_LOCKED(&recording->lock);

	vec_push(&recording->attachments, attachment);
	return attachment;
}

static void detach(void *opaque)
{
	struct attachment *attachment = opaque;
	struct recording *recording = attachment->recording;

	if (programs_of(attachment))
		runtime_programs_remove_process(programs_of(attachment), &attachment->key);
	WHILE_LOCKED(&recording->lock);

	vec_keep(each, &recording->attachments, *each != attachment);
	recording->function_bytes -= attachment->counted_bytes;
	v8_functions_unref(attachment->functions);
	free(attachment);
}

static bool needs_reading(const void *opaque, struct unwind_result native)
{
	const struct attachment *attachment = opaque;

	for (size_t i = 0; i < native.frame_count && !attachment->is_warned_of; i++)
		if (v8_is_own_code(&attachment->file, native.frames[i].region,
				   native.frames[i].runtime_address))
			return true;
	return false;
}

static bool keeps_chain(void *opaque, const struct code_region *region, uint64_t runtime_address)
{
	const struct v8_file *file = &((const struct attachment *)opaque)->file;

	return file->is_supported && v8_is_own_code(file, region, runtime_address);
}

static struct v8_functions *hold_functions(struct attachment *attachment)
{
	WHILE_LOCKED(&attachment->recording->lock);

	attachment->functions = attachment->functions ?: v8_functions_create();
	attachment->functions->references++;
	return attachment->functions;
}

/* Over the limit, the process that has the most starts afresh. */
static void count_functions(struct attachment *attachment, const struct v8_functions *functions)
{
	struct recording *recording = attachment->recording;
	WHILE_LOCKED(&recording->lock);

	if (attachment->functions != functions)
		return;
	recording->function_bytes += functions->size_bytes - attachment->counted_bytes;
	attachment->counted_bytes = functions->size_bytes;
	while (recording->function_bytes > FUNCTIONS_LIMIT_BYTES) {
		struct attachment *largest = attachment;

		vec_for_each(each, &recording->attachments)
			if ((*each)->counted_bytes > largest->counted_bytes)
				largest = *each;
		recording->function_bytes -= largest->counted_bytes;
		largest->counted_bytes = 0;
		v8_functions_unref(TAKE(largest->functions));
	}
}

static void *read_stack(void *opaque, const struct runtime_reading *reading,
			struct unwind_result native)
{
	struct attachment *attachment = opaque;

	if (native.stop == UNWIND_PUT_OFF || !needs_reading(attachment, native))
		return NULL;
	struct notes *notes = xcalloc(1, sizeof(*notes));

	if (!attachment->file.is_supported)
		return notes;
	notes->functions = hold_functions(attachment);
	notes->shown = v8_read_stack(&attachment->file, notes->functions, reading, native);
	count_functions(attachment, notes->functions);
	return notes;
}

static void free_notes(void *opaque)
{
	struct notes *notes = opaque;

	v8_functions_unref(notes->functions);
	vec_free(&notes->shown);
	free(notes);
}

static uint32_t add_frame(struct profile *profile, const struct v8_shown *shown)
{
	static const struct {
		const char *tier, *name;
	} tiers[] = {
		[V8_UNKNOWN_TIER] = { NULL, "(unreadable function)" },
		[V8_INTERPRETER] = { "Interpreter" },
		[V8_BASELINE] = { "Baseline" },
		[V8_MAGLEV] = { "Maglev" },
		[V8_TURBOFAN] = { "Optimized" },
		[V8_BUILTIN] = { "Runtime", "(builtin)" },
		[V8_REGEXP] = { "RegExp", "(regular expression)" },
		[V8_WASM] = { "WebAssembly", "(WebAssembly)" },
	};
	const struct v8_function *function = shown->function;
	struct script_frame frame = {
		.runtime = &runtime_v8,
		.function = { tiers[shown->tier].name },
		.tier = tiers[shown->tier].tier,
		.line = shown->line,
		.inline_depth = shown->inline_depth,
		.is_stub = shown->tier == V8_BUILTIN,
	};

	if (function)
		frame.function =
			(struct script_function){ function->name,
						  function->script ? function->script->file : NULL,
						  function->first_line };
	return runtime_add_frame(profile, frame);
}

static uint32_t row_of(const struct attachment *attachment, struct profile *profile,
		       const struct v8_shown *shown)
{
	struct table *rows = &attachment->recording->rows;
	bool is_new;
	struct row *row = table_add(rows,
				    &(struct row_key){ shown->function ? shown->function->id : 0,
						       attachment->serial, shown->line, shown->tier,
						       shown->inline_depth },
				    &is_new);

	if (is_new)
		row->row = add_frame(profile, shown);
	return row->row;
}

static void warn_of_build(struct attachment *attachment, struct profile *profile, uint32_t pid)
{
	uint32_t version = attachment->file.layout.version;
	AUTO_FREE char *advice =
		xasprintf("Plumbline reads the frames of Node 18, 20, 22 and 24 to 26, "
			  "and not those of this build of V8 %u.%u. Its JavaScript has names "
			  "only with --perf-prof --interpreted-frames-native-stack.",
			  version / 100, version % 100);

	profile_advise(profile, runtime_v8.name, advice, pid);
	attachment->is_warned_of = true;
}

static const char *mix_frames(void *opaque, struct profile *profile,
			      const struct stack_event *event, struct unwind_result native,
			      struct mixed_frame_vec *mixed)
{
	struct attachment *attachment = opaque;
	const struct notes *notes = native.notes;

	mixed->count = 0;
	if (!attachment->file.is_supported) {
		warn_of_build(attachment, profile, event->header.pid);
		for (size_t i = 0; i < native.frame_count; i++)
			vec_push(mixed, (struct mixed_frame){ &native.frames[i] });
	}
	if (table_size_bytes(&attachment->recording->rows) > ROWS_LIMIT_BYTES)
		table_deinit(&attachment->recording->rows);
	vec_for_each(shown, &notes->shown) {
		struct mixed_frame frame = { NULL, .has_fallback = shown->tier != V8_NATIVE };

		if (shown->tier >= V8_BUILTIN)
			frame.native = &native.frames[shown->native_index];
		if (shown->tier != V8_NATIVE)
			frame.row = row_of(attachment, profile, shown);
		vec_push(mixed, frame);
	}
	return native.stop == UNWIND_ROOT ? NULL : unwind_stop_text(native.stop);
}

const struct runtime runtime_v8 = {
	.name = "JavaScript",
	.color = "yellow",
	.source_endings = { ".js", ".mjs", ".cjs", ".ts" },
	.recognize = v8_recognize,
	.programs = v8_programs__elf_bytes,
	.create = create,
	.destroy = destroy,
	.close_chunk = close_chunk,
	.attach = attach,
	.detach = detach,
	.mix = mix_frames,
	.needs_reading = needs_reading,
	.keeps_chain = keeps_chain,
	.read = read_stack,
	.free_notes = free_notes,
	.describe = v8_describe,
	.naming_advice = "To name JavaScript functions, run node with --perf-prof.",
	.stack_flag = "--interpreted-frames-native-stack",
	.stack_advice = "To see JavaScript functions that are not compiled yet, run node with "
			"--interpreted-frames-native-stack.",
};
