#include "runtime/hotspot/methods.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "runtime/hotspot/encoding.h"

/* A class that is redefined frees its methods, and no counter tells. */
#define METHOD_AGE_LIMIT_NS (10 * NS_PER_SECOND)
/* A JVM that unloaded classes so shortly before its end may have done so again. */
#define UNLOADING_SPELL_NS (2 * NS_PER_SECOND)

enum {
	COUNTER_LIMIT = 1024,
	HEADER_LIMIT_BYTES = 128,
	SYMBOL_LIMIT_BYTES = 2048,
	LINES_LIMIT_BYTES = 16 << 10,
	HAS_LINES = 1, /* among a ConstMethod's flags */
};

struct known_method {
	uint64_t address;
	struct method *method;
};

struct known_place {
	struct place_key {
		const struct method *method;
		uint32_t bytecode_index;
		uint16_t tier, inline_depth;
	} key;
	struct place *place;
};

void methods_clear(struct jvm *jvm)
{
	table_deinit(&jvm->methods);
	table_deinit(&jvm->places);
	jvm->methods = TABLE_INIT(uint64_t, struct known_method);
	jvm->places = TABLE_INIT(struct place_key, struct known_place);
}

void methods_find_counter(struct jvm *jvm)
{
	const struct jvm_layout *layout = &jvm->layout;
	struct process_memory *memory = jvm->memory;
	uint64_t start = jvm_peek(memory, layout->counters_at, 8);
	uint64_t at = start + jvm_peek(memory, start + layout->first_counter, 4);
	uint64_t count = jvm_peek(memory, start + layout->counter_count, 4);
	char name[JVM_TEXT_BYTES];

	for (size_t i = 0; i < MIN(count, COUNTER_LIMIT) && !jvm->unload_counter; i++) {
		jvm_peek_text(memory, at + jvm_peek(memory, at + layout->counter_name, 4), name);
		if (strcmp(name, "java.cls.unloadedClasses") == 0)
			jvm->unload_counter = at + jvm_peek(memory, at + layout->counter_data, 4);
		at += jvm_peek(memory, at + layout->counter_size, 4);
	}
	jvm->unload_count = jvm_peek(memory, jvm->unload_counter, 8);
	jvm->unloaded_ns = jvm->counted_ns = INT64_MIN;
}

void methods_notice_unloading(struct jvm *jvm)
{
	uint64_t count;

	jvm->counted_ns = jvm->memory->now_ns;
	jvm->is_gone = !process_memory_read(
		jvm->memory, jvm->unload_counter ?: jvm->layout.release_at, &count, sizeof(count));
	if (jvm->is_gone || !jvm->unload_counter || count == jvm->unload_count)
		return;
	jvm->unload_count = count;
	jvm->unloaded_ns = jvm->memory->now_ns;
}

/* NULL if it is unreadable or empty. */
static char *read_symbol(struct jvm *jvm, uint64_t address)
{
	size_t size = jvm_peek(jvm->memory, address + jvm->layout.symbol_size, 2);
	char text[SYMBOL_LIMIT_BYTES];

	size = MIN(size, sizeof(text) - 1);
	if (!size ||
	    !process_memory_read(jvm->memory, address + jvm->layout.symbol_text, text, size))
		return NULL;
	text[size] = '\0';
	jvm_join_surrogates(text);
	return xstrdup(text);
}

static char *read_constant(struct jvm *jvm, uint64_t pool, struct bytes header, uint64_t index)
{
	if (!index || index >= jvm_field(header, jvm->layout.pool_count, 4))
		return NULL;
	return read_symbol(
		jvm, jvm_peek(jvm->memory, pool + jvm->layout.pool_bytes + 8 * index, 8) & ~1ULL);
}

/* Loaders are listed newest first. The last is the boot loader, and the one before is built in. */
static bool is_built_in_loader(struct jvm *jvm, uint64_t loader, const char *class)
{
	uint64_t *known = jvm->built_in_loaders, next = loader;

	for (size_t i = 0; i < BUILT_IN_LOADER_COUNT; i++)
		if (known[i] == loader)
			return loader != 0;
	for (size_t i = 0; i < BUILT_IN_LOADER_COUNT; i++) {
		uint64_t last = next;

		if (!process_memory_read(jvm->memory, last + jvm->layout.loader_next, &next,
					 sizeof(next)))
			break;
		/* What is left of a dead loader may seem to end a list too. */
		if (!next && (i ? last == known[0]
				: text_starts_with(class, "java/") && !strchr(class, '$'))) {
			known[i] = loader;
			return true;
		}
	}
	return false;
}

static struct bytes read_header(struct jvm *jvm, uint64_t address, uint64_t size_bytes,
				uint8_t copy[static HEADER_LIMIT_BYTES])
{
	size_t size = MIN(size_bytes, HEADER_LIMIT_BYTES);

	return (struct bytes){
		copy, address && process_memory_read(jvm->memory, address, copy, size) ? size : 0
	};
}

/* The table follows the bytecodes, and has no size of its own. */
static struct bytes read_lines(struct jvm *jvm, const struct method *method, uint64_t body_end)
{
	uint64_t start = method->bytecodes + method->bytecode_count;
	uint8_t copy[LINES_LIMIT_BYTES];
	struct bytes table = { copy, MIN(body_end - start, sizeof(copy)) };

	if (!process_memory_read(jvm->memory, start, copy, table.size))
		return (struct bytes){ 0 };
	jvm_line_at(table, jvm->layout.version, 0, &table.size);
	return (struct bytes){ xduplicate(copy, table.size), table.size };
}

/* The caller owns the name, the file and the lines. */
static bool read_method(struct jvm *jvm, struct method *method)
{
	const struct jvm_layout *layout = &jvm->layout;
	struct process_memory *memory = jvm->memory;
	uint8_t copies[2][HEADER_LIMIT_BYTES];
	uint64_t body_at = jvm_peek(memory, method->address + layout->method_body, 8);
	struct bytes body = read_header(jvm, body_at, layout->body_bytes, copies[0]);
	uint64_t pool_at = jvm_field(body, layout->body_pool, 8);
	struct bytes pool = read_header(jvm, pool_at, layout->pool_bytes, copies[1]);
	AUTO_FREE char *signature =
		read_constant(jvm, pool_at, pool, jvm_field(body, layout->body_signature, 2));

	if (!signature || *signature != '(')
		return false;
	uint64_t class_at = jvm_field(pool, layout->pool_class, 8);
	AUTO_FREE char *class =
		read_symbol(jvm, jvm_peek(memory, class_at + layout->class_name, 8));
	AUTO_FREE char *name =
		read_constant(jvm, pool_at, pool, jvm_field(body, layout->body_name, 2));
	AUTO_FREE char *file = read_constant(
		jvm, pool_at, pool,
		layout->version >= 17 ? jvm_field(pool, layout->pool_file, 2)
				      : jvm_peek(memory, class_at + layout->class_file, 2));

	if (!class || !name)
		return false;
	method->name = jvm_method_name(class, name, signature);
	method->file = file ? jvm_source_path(class, file) : NULL;
	method->bytecodes = body_at + layout->body_bytes;
	method->bytecode_count = jvm_field(body, layout->body_code_size, 2);
	method->is_permanent = is_built_in_loader(
		jvm, jvm_peek(memory, class_at + layout->class_loader, 8), class);
	if (jvm_field(body, layout->body_flags, 1) & HAS_LINES)
		method->lines = read_lines(jvm, method,
					   body_at + 8 * jvm_field(body, layout->body_words, 4));
	return true;
}

static bool is_same(const struct method *a, const struct method *b)
{
	return a->bytecodes == b->bytecodes && a->bytecode_count == b->bytecode_count &&
	       strcmp(a->name, b->name) == 0 && a->lines.size == b->lines.size &&
	       (!a->lines.size || memcmp(a->lines.data, b->lines.data, a->lines.size) == 0);
}

static bool is_fresh(const struct jvm *jvm, const struct method *method)
{
	int64_t sample_ns = jvm->memory->sample_ns;

	if (method->read_ns < sample_ns - METHOD_AGE_LIMIT_NS)
		return false;
	if (method->is_permanent || method->read_ns >= MAX(sample_ns, jvm->unloaded_ns))
		return true;
	/* A dead method can be read until its memory is used again, which nothing announces. */
	return jvm->unload_counter && method->running_ns >= jvm->unloaded_ns;
}

const struct method *method_at(struct jvm *jvm, uint64_t runtime_address)
{
	struct known_method *known = table_find(&jvm->methods, &runtime_address);
	struct method *old = known ? known->method : NULL;
	int64_t now_ns = jvm->memory->now_ns;

	if (jvm->is_gone || (old && is_fresh(jvm, old)))
		return old;
	struct method now = { runtime_address, .since_ns = now_ns, .read_ns = now_ns,
			      .running_ns = jvm->memory->sample_ns };

	jvm->has_read_methods = true;
	if (!read_method(jvm, &now))
		return NULL;
	if (old && is_same(old, &now)) {
		old->read_ns = now_ns;
		old->running_ns = now.running_ns;
		old->is_permanent = now.is_permanent;
		free((void *)now.name);
		free((void *)now.file);
		free((void *)now.lines.data);
		return old;
	}
	if (old && !jvm->unload_counter)
		jvm->unloaded_ns = now_ns;
	jvm_keep(jvm, (void *)now.name, strlen(now.name));
	jvm_keep(jvm, (void *)now.file, now.file ? strlen(now.file) : 0);
	jvm_keep(jvm, (void *)now.lines.data, now.lines.size);
	known = table_add(&jvm->methods, &runtime_address, NULL);
	return known->method = jvm_keep(jvm, xduplicate(&now, sizeof(now)), sizeof(now));
}

bool method_is_certain(struct jvm *jvm, const struct method *method)
{
	int64_t sample_ns = jvm->memory->sample_ns;

	if (method->is_permanent ||
	    jvm->unloaded_ns <= sample_ns - (jvm->is_gone ? UNLOADING_SPELL_NS : 0))
		return true;
	return !jvm->is_gone && method->since_ns <= sample_ns &&
	       method_at(jvm, method->address) == method;
}

struct place *place_in_method(struct jvm *jvm, const struct method *method, uint32_t bytecode_index,
			      enum jvm_tier tier, uint16_t inline_depth)
{
	static const char *const tiers[] = { "Interpreter", "C1", "C2", "Native method" };
	struct known_place *known =
		table_add(&jvm->places,
			  &(struct place_key){ method, bytecode_index, tier, inline_depth }, NULL);
	uint32_t version = jvm->layout.version;

	if (known->place)
		return known->place;
	struct script_frame frame = {
		.runtime = &runtime_hotspot,
		.function = { method->name, method->file,
			      jvm_line_at(method->lines, version, 0, NULL) },
		.tier = tiers[tier],
		.line = bytecode_index == NO_BYTECODE
				? 0
				: jvm_line_at(method->lines, version, bytecode_index, NULL),
		.inline_depth = inline_depth,
	};

	return known->place = JVM_NEW(jvm, struct place, frame, method);
}

struct place *place_of_stub(struct jvm *jvm, const char *name)
{
	return JVM_NEW(jvm, struct place,
		       { &runtime_hotspot,
			 { jvm_keep(jvm, xstrdup(name), strlen(name)) },
			 .is_stub = true });
}
