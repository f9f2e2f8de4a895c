#include "resolve/resolve.h"

#include <inttypes.h>

#include "base/text.h"
#include "resolve/attributes.h"
#include "resolve/frames.h"
#include "resolve/generated.h"
#include "resolve/libs.h"
#include "resolve/wakers.h"

/* A distinct address, and the frames that it becomes: none, or one and those inlined there. */
struct site {
	struct site_key {
		uint64_t address;
		uint64_t module;
	} key;
	uint32_t first_frame, frame_count; /* in the resolver's `frames` */
	/* Numbers of the resolver's `names`, plus one; 0 for none. */
	uint32_t callee, described_twin;
	uint32_t twins; /* numbers the folded function that holds it; 0 if there is none */
};

/* One of the names of a folded function. */
struct twin {
	uint32_t twins, name;
};

struct resolver {
	struct chunk *chunk;
	struct profile *profile;
	struct symbolizer *symbolizer;
	struct resolve_options options;
	struct table sites;
	struct u32_vec frames;
	struct string_table names;
	struct table twins;
	/* The sites being visited, which share a module. */
	struct site *const *batch;
	uint32_t lib;
	uint64_t folded_address; /* of the last folded function among them */
	uint32_t folded_count;
};

static void add_frame(struct resolver *resolver, struct site *site, uint32_t frame)
{
	if (!site->frame_count++)
		site->first_frame = resolver->frames.count;
	vec_push(&resolver->frames, frame);
}

/* `frame` has the library, address and category. */
static void add_frames(struct resolver *resolver, struct site *site, struct profile_frame frame,
		       const struct symbol_info *info)
{
	site->first_frame = resolver->frames.count;
	add_named_frames(resolver->profile, frame, info, resolver->options.by_function,
			 &resolver->frames);
	site->frame_count = resolver->frames.count - site->first_frame;
}

static uint32_t number_name(struct resolver *resolver, const char *name)
{
	return name ? string_table_intern(&resolver->names, name) + 1 : 0;
}

static void note_twins(struct resolver *resolver, struct site *site, const struct symbol_info *info)
{
	if (resolver->folded_address != info->symbol_relative_address) {
		resolver->folded_address = info->symbol_relative_address;
		resolver->folded_count++;
		vec_for_each(name, &info->twins->strings)
			table_intern(&resolver->twins,
				     &(struct twin){ resolver->folded_count,
						     number_name(resolver, *name) },
				     NULL);
	}
	site->twins = resolver->folded_count;
	site->described_twin = number_name(resolver, info->described_twin);
}

static void visit_user_site(void *context, size_t index, const struct symbol_info *info)
{
	struct resolver *resolver = context;
	struct site *site = resolver->batch[index];

	site->callee = number_name(resolver, info->callee);
	if (info->twins)
		note_twins(resolver, site, info);
	add_frames(resolver, site,
		   (struct profile_frame){ .lib = resolver->lib,
					   .relative_address = frame_address(site->key.address),
					   .category = CATEGORY_USER },
		   info);
}

/* The frames from a tracepoint to the program that took the stack are ours, not the thread's. */
static bool is_hook_frame(const char *function)
{
	static const char *const prefixes[] = {
		"bpf_prog_",	"bpf_trace_run", "__bpf_trace_",
		"__traceiter_", "bpf_get_stack", "__bpf_get_stack"
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(function, prefixes[i]))
			return true;
	return false;
}

static void visit_kernel_site(void *context, size_t index, const struct kernel_image *image,
			      const struct symbol_info *info)
{
	struct resolver *resolver = context;
	struct site *site = resolver->batch[index];
	uint64_t relative_address = site->key.address - image->base_runtime_address;

	/* A program that has been unloaded since, as at a reload, is unknown to the kernel. */
	if (site->key.module == NODE_HOOKED_KERNEL &&
	    (is_hook_frame(info->frames[0].function) || strcmp(image->name, KERNEL_BPF_NAME) == 0 ||
	     strcmp(image->name, KERNEL_UNKNOWN_NAME) == 0))
		return;
	add_frames(resolver, site,
		   (struct profile_frame){ .lib = add_lib(resolver->profile,
							  resolver->chunk->host.arch, image->name,
							  &image->build_id, NULL),
					   .relative_address = frame_address(relative_address),
					   .category = CATEGORY_KERNEL },
		   info);
}

/* Code that no readable file holds is known by its address alone. */
static void name_by_address(struct resolver *resolver, struct site *site, uint32_t lib)
{
	AUTO_FREE char *name = xasprintf("0x%" PRIx64, site->key.address);
	struct source_frame frame = { .function = name };

	add_frames(resolver, site,
		   (struct profile_frame){
			   .lib = lib, .relative_address = NO_INDEX, .category = CATEGORY_USER },
		   &(struct symbol_info){ .frames = &frame, .frame_count = 1 });
}

static void resolve_module(struct resolver *resolver, const struct module *module,
			   const uint64_t *addresses, size_t count)
{
	resolver->lib = add_lib(resolver->profile, resolver->chunk->host.arch, module->path,
				&module->build_id, module->object);
	resolver->folded_address = UINT64_MAX;
	if (!module->object) {
		for (size_t i = 0; i < count; i++)
			name_by_address(resolver, resolver->batch[i], resolver->lib);
		return;
	}
	AUTO_FREE char *debug_path = symbolizer_resolve(
		resolver->symbolizer, module->object, addresses, count, visit_user_site, resolver);

	if (debug_path)
		set_debug_path(resolver->profile, resolver->lib, debug_path);
	object_release_pages(module->object);
}

static void resolve_label(struct resolver *resolver, struct site *site)
{
	struct profile *profile = resolver->profile;
	const char *name = profile_string(profile, label_name(site->key.address));

	add_frame(resolver, site,
		  profile_add_label_frame(profile, name, label_category(site->key.address), 0));
}

/* Both kinds of kernel address are named together, as reading the kernel's symbols is slow. */
static uint64_t batch_of(const struct site *site)
{
	return site->key.module == NODE_HOOKED_KERNEL ? NODE_KERNEL : site->key.module;
}

static void resolve_batch(struct resolver *resolver, size_t count)
{
	uint64_t module = batch_of(resolver->batch[0]);
	AUTO_FREE uint64_t *addresses = xcalloc(count, sizeof(*addresses));

	for (size_t i = 0; i < count; i++) {
		addresses[i] = resolver->batch[i]->key.address;
		if (module == NODE_LABEL)
			resolve_label(resolver, resolver->batch[i]);
		else if (module == NODE_FRAME)
			add_frame(resolver, resolver->batch[i], addresses[i]);
		else if (module == NODE_NO_FILE)
			name_by_address(resolver, resolver->batch[i], NO_INDEX);
	}
	if (module == NODE_KERNEL)
		resolver->chunk->host.name_kernel_addresses(resolver->symbolizer, addresses, count,
							    visit_kernel_site, resolver);
	else if (module < resolver->chunk->modules.count)
		resolve_module(resolver, table_row(&resolver->chunk->modules, module), addresses,
			       count);
}

static int compare_sites(const void *a, const void *b)
{
	const struct site *left = *(struct site *const *)a, *right = *(struct site *const *)b;

	return COMPARE(batch_of(left), batch_of(right))
		       ?: COMPARE(left->key.address, right->key.address);
}

static void resolve_sites(struct resolver *resolver, resolve_progress *progress)
{
	CLEANUP(vec_free) VEC(struct site *) sorted = { 0 };
	const struct table *modules = &resolver->chunk->modules;

	table_for_each(struct site, site, &resolver->sites)
		vec_push(&sorted, site);
	vec_sort(&sorted, compare_sites);
	for (size_t first = 0, count; first < sorted.count; first += count) {
		uint64_t module = batch_of(sorted.items[first]);

		resolver->batch = sorted.items + first;
		count = PARTITION_POINT(i, sorted.count - first,
					batch_of(resolver->batch[i]) == module);
		if (progress && module < modules->count)
			progress(
				basename(((const struct module *)table_row(modules, module))->path),
				first, sorted.count);
		resolve_batch(resolver, count);
	}
}

/* A folded function's outermost frame, as that of the twin that its caller names. */
static uint32_t twin_frame(struct resolver *resolver, const struct site *site, uint32_t twin)
{
	struct profile *profile = resolver->profile;
	struct profile_frame frame =
		*profile_frame(profile, resolver->frames.items[site->first_frame]);
	struct profile_func func = *profile_func(profile, frame.func);

	func.name = profile_intern(profile, string_table_get(&resolver->names, twin - 1));
	if (twin != site->described_twin) {
		func.source = NO_INDEX;
		func.line = frame.line = frame.column = 0;
	}
	frame.func = profile_add_func(profile, func);
	return profile_add_frame(profile, frame);
}

static uint32_t push_site(struct resolver *resolver, uint32_t stack, const struct site *site,
			  uint32_t callee)
{
	bool is_twin =
		site->twins && table_find(&resolver->twins, &(struct twin){ site->twins, callee });
	/* What was inlined into one twin need not be in another's source. */
	uint32_t count = is_twin && callee != site->described_twin ? 1 : site->frame_count;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t frame = is_twin && !i ? twin_frame(resolver, site, callee)
					       : resolver->frames.items[site->first_frame + i];

		stack = profile_add_stack(resolver->profile,
					  (struct profile_stack){ stack, frame });
	}
	return stack;
}

/* Replaces each node's site in `rows` with its stack. */
static void build_stacks(struct resolver *resolver, uint32_t *rows)
{
	AUTO_FREE uint32_t *callees = xcalloc(resolver->chunk->nodes.count, sizeof(*callees));

	for (uint32_t node = 0; node < resolver->chunk->nodes.count; node++) {
		const struct site *site = table_row(&resolver->sites, rows[node]);
		uint32_t parent = chunk_node(resolver->chunk, node)->parent;

		callees[node] = site->callee;
		rows[node] = parent == NO_INDEX
				     ? push_site(resolver, NO_INDEX, site, 0)
				     : push_site(resolver, rows[parent], site, callees[parent]);
	}
}

struct profile *resolve_chunk(struct chunk *chunk, struct symbolizer *symbolizer,
			      struct resolve_options options)
{
	chunk_settle_promises(chunk);
	resolve_generated(chunk);
	resolve_attributes(chunk->profile, &chunk->published);
	struct resolver resolver = { chunk,
				     chunk->profile,
				     symbolizer,
				     options,
				     TABLE_INIT(struct site_key, struct site),
				     .twins = TABLE_INIT(struct twin, struct twin) };
	AUTO_FREE uint32_t *rows = xcalloc(chunk->nodes.count, sizeof(*rows));

	for (uint32_t i = 0; i < chunk->nodes.count; i++) {
		const struct node *node = chunk_node(chunk, i);

		rows[i] = table_intern(&resolver.sites,
				       &(struct site_key){ node->address, node->module }, NULL);
	}
	resolve_sites(&resolver, options.progress);
	build_stacks(&resolver, rows);
	profile_remap_stacks(resolver.profile, rows);
	resolve_wakers(resolver.profile);
	table_deinit(&resolver.sites);
	table_deinit(&resolver.twins);
	string_table_deinit(&resolver.names);
	vec_free(&resolver.frames);
	chunk->profile = NULL;
	chunk_destroy(chunk);
	return resolver.profile;
}
