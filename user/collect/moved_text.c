#include "collect/moved_text.h"

#include <sys/param.h>

#include "process/memory.h"

enum {
	/* Spread from the first to the last, as all of them may be hundreds of megabytes. */
	COMPARED_PAGE_COUNT = 32,
	HUGE_PAGE_BYTES = 2 << 20,
};

struct comparison {
	struct job job;
	struct task task;
	struct code_region text; /* with a reference to its object */
	bool is_equal;
};

static void compare(struct job *job, void *tool __attribute__((unused)))
{
	struct comparison *comparison = (struct comparison *)job;
	const struct code_region *text = &comparison->text;
	CLEANUP(process_memory_deinit) struct process_memory memory = { 0 };
	uint64_t last = (text->end - 1 - text->start) / MEMORY_PAGE_BYTES;

	process_memory_begin(&memory, comparison->task, 0, 0, 0);
	for (uint64_t i = 0; i < COMPARED_PAGE_COUNT; i++) {
		uint64_t at =
			text->start + last * i / (COMPARED_PAGE_COUNT - 1) * MEMORY_PAGE_BYTES;
		struct bytes theirs = process_memory_page(&memory, at);
		struct bytes ours = object_bytes_at(text->object, at - text->bias);
		size_t size = MIN(theirs.size, ours.size);

		if (!size || memcmp(theirs.data, ours.data, size) != 0)
			return;
	}
	comparison->is_equal = true;
}

static void comparison_deinit(struct job *job, void *context __attribute__((unused)))
{
	object_unref(((struct comparison *)job)->text.object);
}

/* Sets `text` to the part of a mapping where its module, at its bias, has code. */
static bool find_text(const struct collector *collector, const struct mapping *mapping,
		      struct code_region *text)
{
	text->is_generated = false;
	text->object = text->module == NO_INDEX
			       ? NULL
			       : collector->modules.modules.items[text->module].object;
	for (size_t i = 0; text->object && i < text->object->segment_count; i++) {
		const struct object_segment *segment = &text->object->segments[i];
		uint64_t start = text->bias + segment->relative_address;

		text->start = MAX(mapping->start, start);
		text->end = MIN(mapping->end, start + segment->bytes.size);
		if (segment->is_executable && text->start < text->end)
			return true;
	}
	return false;
}

static bool find_covered_text(const struct collector *collector, const struct address_space *space,
			      const struct mapping *mapping, struct code_region *text)
{
	for (size_t i = PARTITION_POINT(at, space->count, space->items[at].end <= mapping->start);
	     i < space->count && space->items[i].start < mapping->end; i++) {
		*text = space->items[i];
		if (find_text(collector, mapping, text))
			return true;
	}
	return false;
}

bool moved_text_find(struct collector *collector, const struct address_space *space,
		     struct pending_mapping *pending, struct code_region *region,
		     struct code_region *moved)
{
	const struct mapping *mapping = &pending->mapping;
	struct code_region text = { .bias = mapping->load_address, .module = region->module };
	bool is_found = mapping->load_address
				? find_text(collector, mapping, &text)
				: region->is_generated &&
					  find_covered_text(collector, space, mapping, &text);

	*moved = (struct code_region){ 0 };
	if (mapping->load_address)
		*region = module_set_region(&collector->modules, mapping, NO_INDEX);
	if (!is_found)
		return true;
	if (!pending->comparison) {
		object_ref(text.object);
		pending->comparison =
			&NEW(struct comparison, { compare, NULL, comparison_deinit, 1 },
			     pending->mapper.task, text)
				 ->job;
		workers_submit(collector->file_workers, pending->comparison);
	}
	if (is_awaited(collector, pending->comparison))
		return false;
	if (pending->comparison->is_finished &&
	    ((struct comparison *)pending->comparison)->is_equal) {
		*moved = text;
	} else if (mapping->end - mapping->start < text.end - text.start + 2 * HUGE_PAGE_BYTES) {
		/* The copy may be under way. Its end will change the protection, and so be
		 * reported. */
		region->module = text.module;
		region->bias = text.bias;
	}
	return true;
}
