#include "runtime/hotspot/jvm.h"

#include "runtime/hotspot/code.h"

void arena_unref(struct arena *arena)
{
	if (!arena || --arena->references)
		return;
	vec_for_each(block, &arena->blocks)
		free(*block);
	vec_free(&arena->blocks);
	free(arena);
}

static void replace_cache(struct jvm *jvm, struct arena *arena)
{
	methods_clear(jvm);
	code_clear(jvm);
	arena_unref(jvm->arena);
	jvm->arena = arena;
}

enum jvm_readiness jvm_get_ready(struct jvm *jvm, const uint64_t exports[static EXPORT_COUNT])
{
	if (!jvm->layout.version && !jvm_layout_read(&jvm->layout, jvm->memory, exports))
		return JVM_NOT_READY;
	if (!jvm_layout_is_supported(&jvm->layout))
		return JVM_UNSUPPORTED;
	if (!code_find_heaps(jvm))
		return JVM_NOT_READY;
	methods_find_counter(jvm);
	replace_cache(jvm, NEW(struct arena, 1));
	return JVM_READY;
}

static size_t cache_bytes(const struct jvm *jvm)
{
	return jvm->arena->size_bytes + table_size_bytes(&jvm->methods) +
	       table_size_bytes(&jvm->places) + table_size_bytes(&jvm->sites) +
	       sizeof(void *) * (jvm->blobs.capacity + jvm->site_places.capacity);
}

void jvm_end_walk(struct jvm *jvm, size_t cache_limit_bytes)
{
	jvm->walked.count = jvm->walked_places.count = 0;
	jvm->has_read_methods = jvm->callee_is_java = jvm->is_at_poll = false;
	jvm->has_pushed_classes = false;
	if (cache_bytes(jvm) > cache_limit_bytes)
		replace_cache(jvm, NEW(struct arena, 1));
}

void jvm_deinit(struct jvm *jvm)
{
	replace_cache(jvm, NULL);
	vec_free(&jvm->entries);
	vec_free(&jvm->walked);
	vec_free(&jvm->walked_places);
}
