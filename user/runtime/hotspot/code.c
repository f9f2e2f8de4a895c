#include "runtime/hotspot/code.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "runtime/hotspot/encoding.h"
#include "runtime/hotspot/interpreter.h"

/* Code that ran this recently may have run at a sample that is still to be read. */
#define RECENT_NS NS_PER_SECOND

enum {
	BLOB_HEADER_BYTES = 400,
	MAP_PIECE_BYTES = 256,
	MAP_HOP_LIMIT = 1 << 14,
	FREE_SEGMENT = 0xff,
	FRAME_LIMIT_WORDS = 1 << 17,
	PC_PIECE_COUNT = 256,
	SCOPE_BYTES = 30,
	SCOPE_LIST_COUNT = 3,
	SCOPE_LIMIT = 128,
	C2_LEVEL = 4,
};

/* HotSpot's PcDesc. Offsets count from the blob's code and from its scopes; scope 0 is none. */
struct pc_entry {
	int32_t pc_offset;
	uint32_t scope, objects, flags;
};

bool code_find_heaps(struct jvm *jvm)
{
	const struct jvm_layout *layout = &jvm->layout;
	struct process_memory *memory = jvm->memory;
	uint64_t list = layout->heap_at, count = 1;

	if (layout->version > 8) {
		uint64_t array = jvm_peek(memory, layout->heaps_at, 8);

		list = jvm_peek(memory, array + layout->array_items, 8);
		count = jvm_peek(memory, array + layout->array_count, 4);
	}
	for (size_t i = 0; i < MIN(count, HEAP_LIMIT); i++) {
		uint64_t heap = jvm_peek(memory, list + 8 * i, 8);

		jvm->heaps[i] = (struct code_heap){
			jvm_peek(memory, heap + layout->heap_memory + layout->space_start, 8),
			jvm_peek(memory, heap + layout->heap_memory + layout->space_end, 8),
			jvm_peek(memory, heap + layout->heap_map + layout->space_start, 8),
			jvm_peek(memory, heap + layout->heap_shift, 4) % 32,
		};
	}
	/* The heaps are all there before the first stub is. */
	return (jvm->call_stub_return = jvm_peek(memory, layout->call_stub_at, 8));
}

void code_clear(struct jvm *jvm)
{
	table_deinit(&jvm->sites);
	jvm->sites = TABLE_INIT(uint64_t, struct code_site);
	vec_free(&jvm->blobs);
	vec_free(&jvm->site_places);
}

const struct code_heap *code_heap_at(const struct jvm *jvm, uint64_t pc)
{
	for (size_t i = 0; i < HEAP_LIMIT; i++)
		if (pc >= jvm->heaps[i].start && pc < jvm->heaps[i].end)
			return &jvm->heaps[i];
	return NULL;
}

/* Each segment's byte in the map says how far back to look for its block's first. 0 if free. */
static uint64_t find_blob_start(struct jvm *jvm, uint64_t pc)
{
	const struct code_heap *heap = code_heap_at(jvm, pc);

	if (!heap)
		return 0;
	uint64_t segment = (pc - heap->start) >> heap->shift, first = UINT64_MAX;
	uint8_t piece[MAP_PIECE_BYTES] = { 0 };

	for (size_t hop = 0; hop < MAP_HOP_LIMIT; hop++) {
		if (segment < first) {
			first = segment - MIN(segment, sizeof(piece) - 1);
			if (!process_memory_read(jvm->memory, heap->map + first, piece,
						 segment - first + 1))
				break;
		}
		uint8_t back = piece[segment - first];

		if (back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return heap->start + (segment << heap->shift) + jvm->layout.block_bytes;
		segment -= back;
	}
	return 0;
}

/* Empty unless the blob's block is in use. */
static struct bytes read_header(struct jvm *jvm, uint64_t start,
				uint8_t copy[static BLOB_HEADER_BYTES])
{
	uint64_t before = jvm->layout.block_bytes;
	struct bytes block = { copy, BLOB_HEADER_BYTES };

	if (!start || before > block.size ||
	    !process_memory_read(jvm->memory, start - before, copy, block.size) ||
	    !jvm_field(block, jvm->layout.block_is_used, 1))
		return (struct bytes){ 0 };
	return (struct bytes){ copy + before, block.size - before };
}

static uint64_t identity_of(const struct jvm_layout *layout, struct bytes header,
			    enum blob_kind kind)
{
	uint64_t parts[] = { jvm_field(header, layout->blob_name, 8),
			     jvm_field(header, layout->blob_size, 4),
			     kind <= BLOB_NATIVE_WRAPPER ? jvm_field(header, layout->code_id, 4)
							 : 0 };

	return hash_bytes(parts, sizeof(parts));
}

static enum blob_kind kind_named(const char *name)
{
	static const struct {
		const char *start;
		enum blob_kind kind;
	} kinds[] = {
		{ "nmethod", BLOB_COMPILED },
		{ "native nmethod", BLOB_NATIVE_WRAPPER },
		{ "Interpreter", BLOB_INTERPRETER },
		{ "SafepointBlob", BLOB_SAFEPOINT },
		{ "vtable chunks", BLOB_FRAMELESS },
		{ "I2C/C2I adapters", BLOB_FRAMELESS },
		{ "InlineCacheBuffer", BLOB_FRAMELESS },
		{ "MethodHandles adapters", BLOB_FRAMELESS },
		{ "native signature handlers", BLOB_FRAMELESS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_starts_with(name, kinds[i].start))
			return kinds[i].kind;
	return BLOB_STUB;
}

/* Java 11 to 21 have pointers for some parts, where the others have offsets. */
static uint64_t part_of(const struct jvm *jvm, uint64_t base, struct bytes header, uint64_t field)
{
	return jvm->layout.version > 8 && jvm->layout.version < 25
		       ? jvm_field(header, field, 8)
		       : base + jvm_field(header, field, 4);
}

static void read_method_parts(struct jvm *jvm, struct blob *blob, struct bytes header)
{
	const struct jvm_layout *layout = &jvm->layout;
	const struct method *method = method_at(jvm, jvm_field(header, layout->code_method, 8));
	bool is_apart = layout->version >= 25;
	uint64_t data = is_apart ? jvm_field(header, layout->blob_immutable_data, 8) : blob->start;

	blob->tier = blob->kind == BLOB_NATIVE_WRAPPER			   ? TIER_NATIVE
		     : jvm_field(header, layout->code_level, 1) < C2_LEVEL ? TIER_C1
									   : TIER_C2;
	blob->place = method ? place_in_method(jvm, method, NO_BYTECODE, blob->tier, 0) : NULL;
	if (blob->kind == BLOB_NATIVE_WRAPPER)
		return;
	blob->stubs = blob->start + jvm_field(header, layout->code_stubs, 4);
	blob->deopt_handlers[0] = part_of(jvm, blob->start, header, layout->code_deopt);
	blob->deopt_handlers[1] = part_of(jvm, blob->start, header, layout->code_deopt_handle);
	blob->original_pc_offset = (int32_t)jvm_field(header, layout->code_original_pc, 4);
	blob->scopes = part_of(jvm, data, header, layout->code_scopes);
	blob->pcs = data + jvm_field(header, layout->code_pcs, 4);
	blob->pcs_end = is_apart ? blob->scopes : data + jvm_field(header, layout->code_pcs_end, 4);
	blob->metadata = is_apart ? jvm_field(header, layout->blob_mutable_data, 8) +
					    jvm_field(header, layout->blob_relocation_size, 4)
				  : data + jvm_field(header, layout->code_metadata, 4);
}

static struct blob *read_blob(struct jvm *jvm, const struct arch *arch, uint64_t pc)
{
	const struct jvm_layout *layout = &jvm->layout;
	uint64_t start = find_blob_start(jvm, pc);
	uint8_t copy[BLOB_HEADER_BYTES];
	struct bytes header = read_header(jvm, start, copy);
	uint64_t size = jvm_field(header, layout->blob_size, 4);
	uint64_t words = jvm_field(header, layout->blob_frame_words, 4);
	int16_t prologue_bytes = (int16_t)jvm_field(header, layout->blob_frame_complete, 2);
	char name[JVM_TEXT_BYTES];

	if (pc < start || pc - start >= size || start + size < start ||
	    !*jvm_peek_text(jvm->memory, jvm_field(header, layout->blob_name, 8), name))
		return NULL;
	enum blob_kind kind = kind_named(name);
	uint64_t code = part_of(jvm, start, header, layout->blob_code);
	struct blob *blob =
		JVM_NEW(jvm, struct blob, start, start + size, identity_of(layout, header, kind),
			kind, words < FRAME_LIMIT_WORDS ? 8 * words : 0, code,
			code + MAX(prologue_bytes, 0), jvm->memory->now_ns, jvm->memory->now_ns);

	if (kind <= BLOB_NATIVE_WRAPPER)
		read_method_parts(jvm, blob, header);
	else
		blob->place = place_of_stub(jvm, name);
	if (kind == BLOB_INTERPRETER && !jvm->interpreter_start)
		interpreter_find(jvm, arch);
	return blob;
}

static bool is_current(struct jvm *jvm, struct blob *blob)
{
	uint8_t copy[BLOB_HEADER_BYTES];

	if (blob->is_discarded || blob->checked_ns >= jvm->memory->sample_ns || jvm->is_gone)
		return !blob->is_discarded;
	if (identity_of(&jvm->layout, read_header(jvm, blob->start, copy), blob->kind) ==
	    blob->identity) {
		blob->checked_ns = jvm->memory->now_ns;
		return true;
	}
	methods_notice_unloading(jvm);
	blob->is_discarded = !jvm->is_gone;
	return jvm->is_gone;
}

struct blob *code_blob_at(struct jvm *jvm, const struct arch *arch, uint64_t pc)
{
	struct blob **blobs = jvm->blobs.items;
	size_t count = jvm->blobs.count, first = PARTITION_POINT(i, count, blobs[i]->end <= pc);

	if (first < count && blobs[first]->start <= pc && is_current(jvm, blobs[first]))
		return blobs[first];
	struct blob *blob = jvm->is_gone ? NULL : read_blob(jvm, arch, pc);

	if (!blob)
		return NULL;
	size_t past = first = PARTITION_POINT(i, count, blobs[i]->end <= blob->start);

	for (; past < count && blobs[past]->start < blob->end; past++) {
		blobs[past]->is_discarded = true;
		blob->replaces_another |= blobs[past]->checked_ns > blob->since_ns - RECENT_NS;
	}
	vec_splice(&jvm->blobs, first, past - first, 1);
	return jvm->blobs.items[first] = blob;
}

/* The last entry before an offset, and the next. Each stays as it is if there is none. */
static bool find_pc_entries(struct jvm *jvm, const struct blob *blob, int64_t offset,
			    struct pc_entry *before, struct pc_entry *next)
{
	struct pc_entry piece[PC_PIECE_COUNT];
	uint64_t low = 0, high = (blob->pcs_end - blob->pcs) / sizeof(*piece);

	while (high - low > PC_PIECE_COUNT) {
		uint64_t middle = low + (high - low) / 2;

		if ((int32_t)jvm_peek(jvm->memory, blob->pcs + middle * sizeof(*piece), 4) < offset)
			low = middle;
		else
			high = middle + 1;
	}
	if (!process_memory_read(jvm->memory, blob->pcs + low * sizeof(*piece), piece,
				 (high - low) * sizeof(*piece)))
		return false;
	size_t index = PARTITION_POINT(i, high - low, piece[i].pc_offset < offset);

	if (index)
		*before = piece[index - 1];
	if (index < high - low)
		*next = piece[index];
	return true;
}

/* The methods at one address, innermost first. */
struct chain {
	struct {
		uint32_t method_number, bytecode_index;
	} scopes[SCOPE_LIMIT];
	size_t count;
	bool has_values; /* as only a call or a safepoint does */
};

/* A scope has its caller's offset, its method, its bytecode index plus one, and lists of values. */
static bool read_chain(struct jvm *jvm, const struct blob *blob, uint32_t offset,
		       struct chain *chain)
{
	uint32_t version = jvm->layout.version;

	for (chain->has_values = false, chain->count = 0; offset; chain->count++) {
		uint8_t copy[SCOPE_BYTES];
		struct reader reader = { { copy, sizeof(copy) } };

		if (chain->count == SCOPE_LIMIT ||
		    !process_memory_read(jvm->memory, blob->scopes + offset, copy, sizeof(copy)))
			return false;
		offset = jvm_read_number(&reader, version);
		chain->scopes[chain->count].method_number = jvm_read_number(&reader, version);
		chain->scopes[chain->count].bytecode_index =
			(jvm_read_number(&reader, version) ?: 1) - 1;
		for (int i = 0; i < SCOPE_LIST_COUNT; i++)
			chain->has_values |= jvm_read_number(&reader, version) != 0;
	}
	return true;
}

static size_t shared_depth(const struct chain *a, const struct chain *b)
{
	size_t depth = 1;

	while (depth < MIN(a->count, b->count) &&
	       a->scopes[a->count - 1 - depth].method_number ==
		       b->scopes[b->count - 1 - depth].method_number)
		depth++;
	return MIN(depth, a->count);
}

/*
 * Unless told otherwise, HotSpot describes only calls and safepoints. Code between two of them is
 * given the methods that both are in, as those of either one alone are often not its own.
 */
static bool add_places_at(struct jvm *jvm, struct code_site *site, int64_t offset, bool is_return)
{
	const struct blob *blob = site->blob;
	struct pc_entry before = { -1 }, next = { -1 };
	struct chain chain, other;

	if (!find_pc_entries(jvm, blob, offset + !is_return, &before, &next) ||
	    !read_chain(jvm, blob, next.scope, &chain))
		return false;
	bool is_exact = next.scope && next.pc_offset == offset;
	bool is_between = !is_exact && chain.has_values && chain.count > 1;

	if (is_between && !read_chain(jvm, blob, before.scope, &other))
		return false;
	for (size_t depth = is_between ? shared_depth(&chain, &other) : chain.count; depth--;) {
		size_t i = chain.count - 1 - depth;
		uint64_t slot = blob->metadata + 8ULL * chain.scopes[i].method_number - 8;
		const struct method *method = method_at(jvm, jvm_peek(jvm->memory, slot, 8));

		if (!method)
			return false;
		vec_push(&jvm->site_places,
			 place_in_method(jvm, method, chain.scopes[i].bytecode_index, blob->tier,
					 depth));
	}
	site->is_exact = is_exact;
	return true;
}

enum {
	CALL_BYTES = 16
};

struct call_view {
	struct code_view code; /* first, so that the callback can find the rest */
	uint64_t start;
	uint8_t bytes[CALL_BYTES];
};

static const uint8_t *call_bytes_at(const struct code_view *code, uint64_t address, size_t *size)
{
	const struct call_view *view = (const struct call_view *)code;

	if (address - view->start >= CALL_BYTES)
		return NULL;
	*size = CALL_BYTES - (address - view->start);
	return view->bytes + (address - view->start);
}

struct code_site code_site_at(struct jvm *jvm, const struct arch *arch, uint64_t pc, bool is_return)
{
	uint64_t key = pc << 1 | is_return;
	const struct code_site *known = table_find(&jvm->sites, &key);

	if (known && is_current(jvm, known->blob))
		return *known;
	struct blob *blob = code_blob_at(jvm, arch, pc);
	struct code_site site = { key, blob, jvm->site_places.count };

	if (!blob)
		return site;
	if (blob->kind == BLOB_COMPILED && pc >= blob->framed && pc < blob->stubs + is_return &&
	    !add_places_at(jvm, &site, (int64_t)(pc - blob->code), is_return))
		return site;
	/* Kept with the site, so that a process's last samples need none of its memory. */
	if (is_return && blob->kind == BLOB_COMPILED && !site.is_exact) {
		struct call_view view = { { call_bytes_at, .is_generated = true },
					  pc - CALL_BYTES };

		site.follows_call =
			process_memory_read(jvm->memory, view.start, view.bytes, CALL_BYTES) &&
			arch->follows_call(&view.code, pc);
	}
	if (pc == jvm->call_stub_return)
		vec_push(&jvm->site_places, place_of_stub(jvm, "call_stub"));
	else if (site.first == jvm->site_places.count && blob->place)
		vec_push(&jvm->site_places, blob->place);
	site.count = jvm->site_places.count - site.first;
	return *(struct code_site *)table_add(&jvm->sites, &key, NULL) = site;
}
