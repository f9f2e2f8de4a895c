/* An ELF file through all that names its addresses, and through the search for probe sites. */
#include "fuzz.h"
#include "sampler/heap/allocator.h"
#include "sampler/heap/libraries.h"
#include "sampler/probe/function_sites.h"
#include "symbol/symbolizer.h"

enum {
	ADDRESSES_PER_SEGMENT = 64,
	SEGMENT_LIMIT = 4,
};

static void check(void *context, size_t index, const struct symbol_info *info)
{
	size_t *visited = context;

	if (index != (*visited)++ || !info->frame_count)
		abort();
	for (size_t i = 0; i < info->frame_count; i++) {
		const struct source_frame *frame = &info->frames[i];

		if (!*frame->function || (frame->file ? !*frame->file : frame->line))
			abort();
	}
}

static void choose_addresses(const struct object *object, struct u64_vec *addresses)
{
	for (size_t i = 0; i < object->segment_count && i < SEGMENT_LIMIT; i++) {
		const struct object_segment *segment = &object->segments[i];

		for (size_t j = 0; segment->is_executable && j < ADDRESSES_PER_SEGMENT; j++) {
			uint64_t address = segment->relative_address +
					   segment->memory_size / ADDRESSES_PER_SEGMENT * j;

			if (!addresses->count || address > *vec_last(addresses))
				vec_push(addresses, address);
		}
	}
}

static void find_allocator(struct object *object, bool may_use_return_probes)
{
	CLEANUP(vec_free) struct allocator_sites sites = { 0 };
	CLEANUP(string_vec_free) struct string_vec libraries = { 0 };

	libraries_foresee(object, &(struct string_vec){ 0 }, &libraries);
	if (allocator_is_in(object))
		error_destroy(allocator_find_sites(object, may_use_return_probes, &sites));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(symbolizer_destroyp)
	struct symbolizer *symbolizer =
		symbolizer_create(&(struct symbolizer_options){ SYMBOL_DETAIL_LINES });
	CLEANUP(object_unrefp) struct object *object = NULL;
	CLEANUP(vec_free) struct u64_vec addresses = { 0 };
	struct function_sites returns = { 0 };
	size_t visited = 0;

	error_destroy(object_from_memory((struct bytes){ data, size }, "input", &object));
	if (!object)
		return 0;
	/* The input is its own package of split units, once it passes for another file. */
	error_destroy(
		object_from_memory(object->file, "package", &object->attached[ATTACHED_PACKAGE]));
	object->attached[ATTACHED_PACKAGE]->content_hash++;
	choose_addresses(object, &addresses);
	free(symbolizer_resolve(symbolizer, object, addresses.items, addresses.count, check,
				&visited));
	if (visited != addresses.count)
		abort();
	error_destroy(function_sites_find(object, "main", NULL, &returns));
	vec_free(&returns.sites);
	find_allocator(object, size % 2);
	return 0;
}
