/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Copying the attributes that a thread has published into a block of its stack event. */
#pragma once

#include "core/copy.h"

enum {
	ENTRIES_BYTES = 4096,
	GO_BUCKET_SLOTS = 8,
	GO_LEAST_HASH = 5,	  /* smaller ones mark slots that are empty or have moved */
	LEAST_ADDRESS = 0x400000, /* no program is loaded lower, and no offset is as large */
};

struct user_text {
	uint64_t address, size;
};

struct go_bucket {
	uint8_t hashes[GO_BUCKET_SLOTS];
	struct user_text keys[GO_BUCKET_SLOTS], values[GO_BUCKET_SLOTS];
	uint64_t overflow;
};

/* The block in the making, and the state of the work behind it, in a slot's spare room. */
struct attribute_room {
	struct block block;
	uint8_t entries[ENTRIES_BYTES + 1024];
	struct attribute_sources sources;
	uint64_t thread_pointer, goroutine;
	uint64_t next_source, used_bytes;
	uint64_t missing; /* of the pairs that are known to be there */
	uint64_t form, next_pair, pair_count;
	uint64_t first; /* what the last source pointed to; libraries often share one variable */
	union {
		uint64_t words[3];
		struct {
			uint64_t count;
			uint8_t flags, bucket_shift;
			uint64_t buckets;
		} map;
		struct {
			uint64_t outer, key, value, self;
		} scope;
	};
	union {
		struct user_text list[ATTRIBUTE_PAIR_LIMIT][2];
		struct go_bucket buckets[ATTRIBUTE_PAIR_LIMIT / GO_BUCKET_SLOTS];
	};
};

static __always_inline struct attribute_entry *next_entry(struct attribute_room *room)
{
	uint64_t used = room->used_bytes;

	PIN(used);
	if (used > ENTRIES_BYTES)
		return NULL;
	PIN(used);
	return (struct attribute_entry *)(room->entries + used);
}

static __always_inline void close_entry(struct attribute_room *room,
					const struct attribute_entry *entry)
{
	room->used_bytes += sizeof(*entry) + entry->key_bytes + entry->value_bytes;
	room->missing--;
}

/* Each of these two returns the size of the copy, or less than 0. `limit` must be a constant. */
static __always_inline long copy_sized_text(struct task_struct *other_task, char *out,
					    const struct user_text *text, uint64_t limit)
{
	uint64_t size = text->size;

	PIN(size);
	if (size > limit)
		size = limit;
	return size && read_user(other_task, out, size, text->address) ? -1 : (long)size;
}

static __always_inline long copy_c_text(struct task_struct *other_task, char *out, uint64_t address,
					uint64_t limit)
{
	uint64_t page_left = -address % COPY_STEP_BYTES;

	if (!address)
		return 0;
	if (!other_task)
		return bpf_probe_read_user_str(out, limit + 1, (void *)address);
	if (!read_user(other_task, out, limit, address))
		return (long)limit;
	PIN(page_left);
	return page_left > limit || read_user(other_task, out, page_left, address)
		       ? -1
		       : (long)page_left;
}

static __always_inline void add_pair(struct attribute_room *room, struct task_struct *other_task,
				     const struct user_text *key, const struct user_text *value)
{
	struct attribute_entry *entry = next_entry(room);
	char *text = (char *)(entry + 1);

	if (!entry)
		return;
	long size = key ? copy_sized_text(other_task, text, key, ATTRIBUTE_KEY_BYTES)
			: copy_c_text(other_task, text, room->scope.key, ATTRIBUTE_KEY_BYTES);

	PIN(size);
	if (size <= 0 || size > ATTRIBUTE_KEY_BYTES + 1)
		return;
	entry->key_bytes = size;
	size = key ? copy_sized_text(other_task, text + size, value, ATTRIBUTE_VALUE_BYTES)
		   : copy_c_text(other_task, text + size, room->scope.value, ATTRIBUTE_VALUE_BYTES);
	entry->value_bytes = size;
	if (size >= 0)
		close_entry(room, entry);
}

/* A scope that was left by longjmp() may have been overwritten, and then fails the check. */
static __always_inline void add_scope(struct attribute_room *room, struct task_struct *other_task)
{
	uint64_t address = room->scope.outer;

	if (read_user(other_task, &room->scope, sizeof(room->scope), address) ||
	    room->scope.self != address) {
		room->pair_count = 0;
		return;
	}
	add_pair(room, other_task, NULL, NULL);
	if (room->scope.outer)
		room->missing++;
	else
		room->pair_count = 0;
}

static __always_inline void add_label(struct attribute_room *room, struct task_struct *other_task,
				      uint64_t index)
{
	const struct go_bucket *bucket = &room->buckets[index / GO_BUCKET_SLOTS];
	const struct user_text *key = &room->list[index][0], *value = key + 1;

	if (room->form == FORM_GO_MAP) {
		if (bucket->hashes[index % GO_BUCKET_SLOTS] < GO_LEAST_HASH)
			return;
		key = &bucket->keys[index % GO_BUCKET_SLOTS];
		value = &bucket->values[index % GO_BUCKET_SLOTS];
	}
	add_pair(room, other_task, key, value);
}

static __always_inline void open_labels(struct attribute_room *room, struct task_struct *other_task,
					uint64_t address)
{
	bool is_map = room->form == FORM_GO_MAP;
	uint64_t from, size;

	if (is_map)
		address = read_user_word(other_task, address);
	if (!address || read_user(other_task, room->words, sizeof(room->words), address))
		return;
	if (is_map) {
		room->missing += room->map.count;
		room->pair_count = room->map.bucket_shift ? ATTRIBUTE_PAIR_LIMIT : GO_BUCKET_SLOTS;
		from = room->map.buckets;
		size = room->pair_count / GO_BUCKET_SLOTS * sizeof(struct go_bucket);
	} else {
		room->missing += room->words[1];
		room->pair_count = at_most(room->words[1], ATTRIBUTE_PAIR_LIMIT);
		from = room->words[0];
		size = room->pair_count * sizeof(room->list[0]);
	}
	PIN(size);
	if (!from || size > sizeof(room->buckets) ||
	    read_user(other_task, room->buckets, size, from))
		room->pair_count = 0;
}

static __always_inline void add_thread_context(struct attribute_room *room,
					       struct task_struct *other_task, uint64_t address)
{
	struct attribute_entry *entry = next_entry(room);
	struct thread_context *record = (struct thread_context *)(entry + 1);

	if (!entry || read_user(other_task, record, sizeof(*record), address) ||
	    record->is_valid != 1)
		return;
	long size = copy_sized_text(
		other_task, (char *)(record + 1),
		&(struct user_text){ address + sizeof(*record), record->data_bytes },
		THREAD_CONTEXT_DATA_BYTES);

	*entry = (struct attribute_entry){ 0, sizeof(*record) + (size > 0 ? size : 0) };
	room->missing++;
	close_entry(room, entry);
}

/* Each thread has a vector of its modules' blocks, with its length in the entry before theirs. */
static __always_inline uint64_t tls_block(struct attribute_room *room,
					  struct task_struct *other_task, bool is_musl)
{
	uint64_t module = room->words[0];
	uint64_t vector = read_user_word(other_task, room->thread_pointer + (is_x86()  ? 8
									     : is_musl ? -8
										       : 0));

	if (!module || module > read_user_word(other_task, is_musl ? vector : vector - 16))
		return 0;
	uint64_t block = read_user_word(other_task, vector + module * (is_musl ? 8 : 16));

	return block + 1 > 1 ? block : 0;
}

/* 0 until the loader has filled the slot, and the thread has the variable. */
static __always_inline uint64_t tls_address(struct attribute_room *room,
					    struct task_struct *other_task,
					    const struct attribute_source *source)
{
	if (source->access == TLS_FIXED)
		return room->thread_pointer + source->offset;
	if (read_user(other_task, room->words, 16, source->slot_address))
		return 0;
	int64_t word = (int64_t)room->words[source->access == TLS_DESCRIPTOR];

	if (source->access != TLS_MODULE && word < LEAST_ADDRESS)
		return word ? room->thread_pointer + word + source->offset : 0;
	if (source->access != TLS_MODULE && read_user(other_task, room->words, 16, word))
		return 0;
	uint64_t block = tls_block(room, other_task, source->is_musl);

	return block ? block + room->words[1] + source->offset : 0;
}

static __always_inline void open_source(struct attribute_room *room, struct task_struct *other_task,
					const struct attribute_source *source)
{
	room->form = source->form;
	room->next_pair = room->pair_count = 0;
	if (source->form <= FORM_GO_LIST) {
		uint64_t labels = room->goroutine ? read_user_word(other_task,
								   room->goroutine + source->offset)
						  : 0;

		if (labels)
			open_labels(room, other_task, labels);
		return;
	}
	uint64_t address = room->thread_pointer ? tls_address(room, other_task, source) : 0;
	bool has_tag = source->form == FORM_SCOPES;

	if (!address || read_user(other_task, room->words, has_tag ? 16 : 8, address) ||
	    (has_tag && room->words[0] != ATTRIBUTE_SCOPES_TAG))
		return;
	address = has_tag ? room->words[1] : room->words[0];
	if (!address || address == room->first)
		return;
	room->first = address;
	if (!has_tag) {
		add_thread_context(room, other_task, address);
		return;
	}
	room->scope.outer = address;
	room->pair_count = ATTRIBUTE_PAIR_LIMIT;
	room->missing++;
}

/* One loop serves sources and their pairs, as each level of loops would need stack. */
static __always_inline long attribute_step(struct scratch *slot, struct task_struct *other_task)
{
	struct attribute_room *room = spare_room(slot);

	if (!room)
		return 1;
	if (room->next_pair < room->pair_count && room->missing) {
		uint64_t index = room->next_pair++ % ATTRIBUTE_PAIR_LIMIT;

		if (room->form == FORM_SCOPES)
			add_scope(room, other_task);
		else
			add_label(room, other_task, index);
		return 0;
	}
	uint64_t index = room->next_source++;

	PIN(index);
	if (index >= ATTRIBUTE_SOURCE_LIMIT || !room->sources.items[index].form)
		return 1;
	open_source(room, other_task, &room->sources.items[index]);
	return 0;
}

static long own_attribute_step(uint32_t index, struct copier *copier)
{
	return attribute_step(copier->scratch, NULL);
}

static long other_attribute_step(uint32_t index, struct copier *copier)
{
	return copier->other_task ? attribute_step(copier->scratch, copier->other_task) : 1;
}

static __always_inline void capture_attributes_of(struct copier *copier, bool is_other,
						  const struct task_state *state,
						  uint64_t thread_pointer)
{
	struct attribute_room *room = spare_room(copier->scratch);

	if (!room)
		return;
	room->sources = state->runtime.attributes;
	room->thread_pointer = thread_pointer;
	room->goroutine = copier->scratch->copy.goroutine;
	room->next_source = room->used_bytes = room->missing = room->pair_count = room->first = 0;
	bpf_loop(ATTRIBUTE_SOURCE_LIMIT * (ATTRIBUTE_PAIR_LIMIT + 1),
		 is_other ? other_attribute_step : own_attribute_step, copier, 0);
	uint64_t used = room->used_bytes;

	PIN(used);
	if ((!used && !room->missing) || used > sizeof(room->entries) - sizeof(uint64_t))
		return;
	PIN(used);
	*(uint64_t *)(room->entries + used) = 0;
	close_block(copier->scratch, &room->block, BLOCK_ATTRIBUTES, room->missing,
		    (used + 7) & ~7ULL);
}

/* In capture.bpf.c. */
int capture_current_attributes(uint32_t slot_index, struct task_state *state,
			       uint64_t thread_pointer);

/* A process that has no attributes pays for one test. */
static __always_inline void capture_attributes(struct copier *copier, bool is_other,
					       struct task_state *state, uint64_t thread_pointer)
{
	if (!settings.reads_attributes || !state->runtime.attributes.items[0].form)
		return;
	if (is_other)
		capture_attributes_of(copier, true, state, thread_pointer);
	else
		capture_current_attributes(copier->scratch->index, state, thread_pointer);
}
