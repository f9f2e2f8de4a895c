/* The HotSpot JVM as a runtime: its frames are read from the stack's copy and from its memory. */
#include <sys/param.h>

#include "base/text.h"
#include "base/thread.h"
#include "runtime/hotspot/code.h"
#include "runtime/hotspot/map_names.h"
#include "runtime/hotspot/step.h"

#define UNKNOWN_METHOD "[unknown Java method]"
#define UNREAD_INLINING "inlined Java methods not readable"

enum {
	/* The JVMs of a recording share this. One that outgrows its part starts afresh. */
	CACHES_LIMIT_BYTES = 12 << 20,
	CACHE_FLOOR_BYTES = 512 << 10,
	WARNING_LIMIT = 16,
};

struct jvm_file {
	struct runtime_file file;
	bool has_tables;
	uint64_t exports[EXPORT_COUNT];
	char path[]; /* for a warning */
};

struct recording {
	uint64_t chunk; /* counts from 1 */
	atomic_uint jvm_count;
	pthread_mutex_t lock;
	struct string_vec warned;
};

struct attachment {
	struct recording *recording;
	uint64_t exports[EXPORT_COUNT];
	bool is_ready, is_refused;
	struct jvm jvm;
};

struct notes {
	struct arena *arena;
	const char *flaw;
	size_t count;
	struct note {
		struct place *place; /* or NULL, and then */
		uint32_t native;     /* is the frame's index, or NO_INDEX for an unknown method */
	} frames[];
};

static struct runtime_file *recognize(const struct object *object)
{
	if (strcmp(basename(object->path), "libjvm.so") != 0)
		return NULL;
	size_t path_bytes = strlen(object->path) + 1;
	struct jvm_file *file = xcalloc(1, sizeof(*file) + path_bytes);

	file->file.runtime = &runtime_hotspot;
	file->has_tables = object->is_64_bit && jvm_find_exports(object, file->exports);
	memcpy(file->path, object->path, path_bytes);
	return &file->file;
}

static void *create(struct source *const *kernel)
{
	(void)kernel;
	return NEW(struct recording, .chunk = 1, .lock = PTHREAD_MUTEX_INITIALIZER);
}

static void destroy(void *state)
{
	string_vec_free(&((struct recording *)state)->warned);
	free(state);
}

static void close_chunk(void *state)
{
	((struct recording *)state)->chunk++;
}

static bool is_first_warning(struct recording *recording, const char *name)
{
	WHILE_LOCKED(&recording->lock);

	if (recording->warned.count == WARNING_LIMIT ||
	    string_vec_contains(&recording->warned, name))
		return false;
	vec_push(&recording->warned, xstrdup(name));
	return true;
}

static void warn_once(struct recording *recording, const char *name)
{
	AUTO_FREE char *printable = text_printable(name);

	if (is_first_warning(recording, name))
		warning("the JVM %s shows native frames only: Java frames need HotSpot "
			"8, 11, 17, 21 or 25",
			printable);
}

static void *attach(void *state, const struct process_key *key, const struct runtime_file *base,
		    uint64_t bias)
{
	const struct jvm_file *file = (const struct jvm_file *)base;

	(void)key;
	if (!file->has_tables) {
		warn_once(state, file->path);
		return NULL;
	}
	struct attachment *attachment = NEW(struct attachment, state);

	for (size_t i = 0; i < EXPORT_COUNT; i++)
		attachment->exports[i] = bias + file->exports[i];
	return attachment;
}

static void detach(void *opaque)
{
	struct attachment *attachment = opaque;

	attachment->recording->jvm_count -= attachment->is_ready;
	jvm_deinit(&attachment->jvm);
	free(attachment);
}

static bool get_ready(struct attachment *attachment)
{
	struct jvm *jvm = &attachment->jvm;
	char release[JVM_TEXT_BYTES];
	enum jvm_readiness readiness = jvm_get_ready(jvm, attachment->exports);

	attachment->is_ready = readiness == JVM_READY;
	attachment->is_refused = readiness == JVM_UNSUPPORTED;
	attachment->recording->jvm_count += attachment->is_ready;
	if (attachment->is_refused) {
		jvm_peek_text(jvm->memory, jvm_peek(jvm->memory, jvm->layout.release_at, 8),
			      release);
		warn_once(attachment->recording, *release ? release : "of an unknown version");
	}
	return attachment->is_ready;
}

static enum generated_step step(void *opaque, const struct runtime_reading *reading, bool is_return,
				struct frame_registers *caller)
{
	struct attachment *attachment = opaque;
	struct jvm *jvm = &attachment->jvm;

	jvm->memory = reading->memory;
	if (!attachment->is_ready && (attachment->is_refused || !get_ready(attachment)))
		return GENERATED_UNKNOWN;
	if (!jvm->walked.count && jvm->counted_ns < jvm->memory->sample_ns)
		methods_notice_unloading(jvm);
	return jvm_step(jvm, reading->machine, is_return, caller);
}

static void note_java_frame(struct jvm *jvm, struct notes *notes, const struct walked_frame *frame)
{
	bool is_certain = frame->count;

	for (size_t i = 0; i < frame->count; i++) {
		struct place *place = jvm->walked_places.items[frame->first + i];

		notes->frames[notes->count + i] = (struct note){ place };
		is_certain =
			is_certain && (!place->method || method_is_certain(jvm, place->method));
	}
	if (!is_certain)
		notes->frames[notes->count] = (struct note){ NULL, NO_INDEX };
	else if (frame->lacks_inlining)
		notes->flaw = UNREAD_INLINING;
	notes->count += is_certain ? frame->count : 1;
}

static void *read_frames(void *opaque, const struct runtime_reading *reading,
			 struct unwind_result native)
{
	struct attachment *attachment = opaque;
	struct jvm *jvm = &attachment->jvm;

	if (!jvm->walked.count)
		return NULL;
	jvm->memory = reading->memory;
	if (jvm->has_read_methods)
		methods_notice_unloading(jvm);

	size_t limit = native.frame_count + jvm->walked_places.count;
	struct notes *notes = xreallocarray(NULL, 1, sizeof(*notes) + limit * sizeof(struct note));
	const struct walked_frame *frame = jvm->walked.items, *end = frame + jvm->walked.count;

	*notes = (struct notes){ jvm->arena };
	jvm->arena->references++;
	for (uint32_t i = 0; i < native.frame_count; i++)
		if (frame < end && frame->stack_pointer == native.frames[i].stack_pointer &&
		    code_heap_at(jvm, native.frames[i].runtime_address))
			note_java_frame(jvm, notes, frame++);
		else
			notes->frames[notes->count++] = (struct note){ NULL, i };
	jvm_end_walk(jvm,
		     MAX(CACHES_LIMIT_BYTES / attachment->recording->jvm_count, CACHE_FLOOR_BYTES));
	return notes;
}

static void free_notes(void *notes)
{
	arena_unref(((struct notes *)notes)->arena);
	free(notes);
}

static const char *mix(void *opaque, struct profile *profile, const struct stack_event *event,
		       struct unwind_result native, struct mixed_frame_vec *mixed)
{
	static const struct script_frame unknown = { &runtime_hotspot,
						     { UNKNOWN_METHOD },
						     .is_stub = true };
	const struct notes *notes = native.notes;
	uint64_t chunk = ((struct attachment *)opaque)->recording->chunk;

	(void)event;
	mixed->count = 0;
	for (const struct note *note = notes->frames; note < notes->frames + notes->count; note++) {
		struct place *place = note->place;

		if (place && place->row_chunk != chunk) {
			place->row = runtime_add_frame(profile, place->frame);
			place->row_chunk = chunk;
		}
		if (!place && note->native != NO_INDEX)
			vec_push(mixed, (struct mixed_frame){ &native.frames[note->native] });
		else
			vec_push(mixed,
				 (struct mixed_frame){
					 NULL, place ? place->row
						     : runtime_add_frame(profile, unknown) });
	}
	return native.stop != UNWIND_ROOT ? unwind_stop_text(native.stop) : notes->flaw;
}

const struct runtime runtime_hotspot = {
	.name = "Java",
	.color = "green",
	.source_endings = { ".java", ".kt", ".scala" },
	.recognize = recognize,
	.create = create,
	.destroy = destroy,
	.close_chunk = close_chunk,
	.attach = attach,
	.detach = detach,
	.mix = mix,
	.step = step,
	.read = read_frames,
	.free_notes = free_notes,
	.describe = jvm_describe,
	.naming_advice = "This JVM's frames were not read. To name its methods, run java with "
			 "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run `jcmd PID "
			 "Compiler.perfmap` before the recording ends.",
	.stack_flag = "+PreserveFramePointer",
	.stack_advice = "For whole Java stacks, run java with -XX:+PreserveFramePointer.",
	.keeping_flag = ":-MethodFlushing",
	.keeping_advice =
		"Some Java names may be wrong: the JVM's map lists only its latest code, "
		"which may lie where discarded methods ran. -XX:-MethodFlushing stops that.",
};
