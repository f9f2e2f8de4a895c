/* Reads the tables of strings, sources, functions, frames and stacks, in old and new layouts. */
#include "format/firefox/reader.h"

static uint32_t u32_at(const struct file_array *array, size_t row)
{
	return integer_at(array, row, 0, UINT32_MAX, 0);
}

/*
 * Looking up frames and stacks would take longer than all else. Shared tables seldom repeat a row,
 * and it is harmless if they do; tables of threads repeat each other's.
 */
static uint32_t add_row(const struct firefox_reader *reader, struct table *table, const void *row)
{
	return reader->is_in_thread ? table_intern(table, row, NULL) : table_append(table, row);
}

static void read_strings(struct file_object holder)
{
	struct firefox_reader *reader = holder.reader;
	struct file_array strings = member_array(holder, "stringArray", OPTIONAL);

	if (strings.node)
		reader->strings.count = 0;
	FOR_ROWS(i, strings.count, reader)
		vec_push(&reader->strings, string_at(&strings, i, REQUIRED));
}

static uint32_t add_source(struct profile *profile, string_id filename)
{
	if (filename == NO_INDEX)
		return NO_INDEX;
	return profile_add_source(profile, (struct profile_source){ .filename = filename });
}

static void read_sources(struct file_object table, struct u32_vec *rows)
{
	struct firefox_reader *reader = table.reader;
	struct file_array filenames = member_column(table, "filename", REQUIRED);
	struct file_array contents = member_column(table, "content", OPTIONAL);

	FOR_ROWS(i, table.length, reader) {
		uint32_t row = add_source(reader->profile,
					  row_at(&filenames, i, &reader->strings, REQUIRED));
		string_id content = string_at(&contents, i, OPTIONAL);

		vec_push(rows, row);
		if (row == NO_INDEX || content == NO_INDEX)
			continue;
		struct profile_source *source = table_row(&reader->profile->sources, row);

		if (!source->content)
			source->content = xstrdup(profile_string(reader->profile, content));
	}
}

/* Version 70 does not say which library a resource is. Ours are in step; others go by name. */
static uint32_t lib_of_resource(const struct firefox_reader *reader, size_t resource,
				string_id name)
{
	const struct named_lib *named = table_find(&reader->lib_names, &name);

	if (resource < reader->libs.count &&
	    profile_lib(reader->profile, reader->libs.items[resource])->name == name)
		return reader->libs.items[resource];
	return named ? named->lib : NO_INDEX;
}

static void read_resources(struct file_object table, struct u32_vec *rows)
{
	struct firefox_reader *reader = table.reader;
	struct file_array names = member_column(table, "name", REQUIRED);
	struct file_array libs = member_column(table, "lib", OPTIONAL);

	FOR_ROWS(i, table.length, reader) {
		string_id name = row_at(&names, i, &reader->strings, REQUIRED);

		vec_push(rows, libs.node ? row_at(&libs, i, &reader->libs, OPTIONAL)
					 : lib_of_resource(reader, i, name));
	}
}

static void read_symbols(struct file_object table, struct u32_vec *rows)
{
	struct firefox_reader *reader = table.reader;
	struct file_array libs = member_column(table, "libIndex", REQUIRED);
	struct file_array addresses = member_column(table, "address", REQUIRED);
	struct file_array names = member_column(table, "name", REQUIRED);
	struct file_array sizes = member_column(table, "functionSize", OPTIONAL);

	FOR_ROWS(i, table.length, reader) {
		struct profile_symbol symbol = {
			.lib = row_at(&libs, i, &reader->libs, OPTIONAL),
			.relative_address = u32_at(&addresses, i),
			.name = row_at(&names, i, &reader->strings, REQUIRED),
			.size_bytes = u32_at(&sizes, i),
		};

		vec_push(rows, profile_add_symbol(reader->profile, symbol));
	}
}

static void read_funcs(struct file_object table, struct u32_vec *rows)
{
	struct firefox_reader *reader = table.reader;
	struct file_array names = member_column(table, "name", REQUIRED);
	struct file_array scripts = member_column(table, "isJS", REQUIRED);
	struct file_array relevant = member_column(table, "relevantForJS", REQUIRED);
	struct file_array resources = member_column(table, "resource", REQUIRED);
	struct file_array filenames = member_column(table, "fileName", OPTIONAL);
	struct file_array sources = member_column(table, "source", OPTIONAL);
	struct file_array lines = member_column(table, "lineNumber", OPTIONAL);

	FOR_ROWS(i, table.length, reader) {
		struct profile_func func = {
			.name = row_at(&names, i, &reader->strings, REQUIRED),
			.lib = row_at(&resources, i, &reader->resources, OPTIONAL),
			.source = row_at(&sources, i, &reader->sources, OPTIONAL),
			.line = u32_at(&lines, i),
			.flags = integer_at(&scripts, i, 0, 1, 0) * FUNC_IS_SCRIPT |
				 integer_at(&relevant, i, 0, 1, 0) * FUNC_RELEVANT_FOR_SCRIPT,
		};

		if (filenames.node)
			func.source = add_source(reader->profile,
						 row_at(&filenames, i, &reader->strings, OPTIONAL));
		vec_push(rows, profile_add_func(reader->profile, func));
	}
}

static void read_frames(struct file_object table, struct u32_vec *rows)
{
	struct firefox_reader *reader = table.reader;
	struct file_array funcs = member_column(table, "func", REQUIRED);
	struct file_array libs = member_column(table, "lib", OPTIONAL);
	struct file_array addresses = member_column(table, "address", REQUIRED);
	struct file_array symbols = member_column(table, "nativeSymbol", OPTIONAL);
	struct file_array lines = member_column(table, "line", OPTIONAL);
	struct file_array columns = member_column(table, "column", OPTIONAL);
	struct file_array categories = member_column(table, "category", REQUIRED);
	struct file_array subcategories = member_column(table, "subcategory", OPTIONAL);
	struct file_array depths = member_column(table, "inlineDepth", OPTIONAL);

	reader->frame_inherits_category.count = 0;
	FOR_ROWS(i, table.length, reader) {
		uint32_t category = row_at(&categories, i, &reader->categories, OPTIONAL);
		struct profile_frame frame = {
			.func = row_at(&funcs, i, &reader->funcs, REQUIRED),
			.lib = row_at(&libs, i, &reader->libs, OPTIONAL),
			.relative_address = integer_at(&addresses, i, INT32_MIN, UINT32_MAX, -1),
			.symbol = row_at(&symbols, i, &reader->symbols, OPTIONAL),
			.line = u32_at(&lines, i),
			.column = u32_at(&columns, i),
			.inline_depth = integer_at(&depths, i, 0, UINT8_MAX, 0),
		};

		if (!libs.node && frame.func != NO_INDEX)
			frame.lib = profile_func(reader->profile, frame.func)->lib;
		if (category != NO_INDEX) {
			uint32_t subcategory = row_at(&subcategories, i,
						      &reader->subcategories[category], OPTIONAL);

			frame.category = category;
			frame.subcategory = subcategory == NO_INDEX ? 0 : subcategory;
		}
		vec_push(&reader->frame_inherits_category, category == NO_INDEX);
		vec_push(rows, add_row(reader, &reader->profile->frames, &frame));
	}
}

/* Our frames always have a category, so one that takes its caller's is copied. */
static uint32_t with_callers_category(struct profile *profile, struct profile_stack stack)
{
	struct profile_frame frame = *profile_frame(profile, stack.frame);
	const struct profile_frame *caller = profile_leaf(profile, stack.parent);

	frame.category = caller->category;
	frame.subcategory = caller->subcategory;
	return profile_add_frame(profile, frame);
}

static void read_stacks(struct file_object table, struct u32_vec *rows)
{
	struct firefox_reader *reader = table.reader;
	bool has_offsets = !json_member(table.node, "prefix");
	struct file_array frames = member_column(table, "frame", REQUIRED);
	struct file_array prefixes =
		member_column(table, has_offsets ? "prefixOffset" : "prefix", REQUIRED);

	FOR_ROWS(i, table.length, reader) {
		int64_t prefix =
			integer_at(&prefixes, i, INT32_MIN, INT32_MAX, has_offsets ? 0 : -1);
		bool is_root = prefix == (has_offsets ? 0 : -1);
		int64_t parent = has_offsets ? (int64_t)i - prefix : prefix;
		struct profile_stack stack = { NO_INDEX,
					       row_at(&frames, i, &reader->frames, REQUIRED) };

		if (!is_root && parent < 0)
			reject_at(&prefixes, i, "is out of range");
		if (!is_root && parent >= (int64_t)i)
			reject_at(&prefixes, i, "names no earlier stack, as in a cycle");
		if (reader->error)
			return;
		if (!is_root)
			stack.parent = rows->items[parent];
		if (!is_root &&
		    reader->frame_inherits_category.items[(size_t)number_at(&frames, i)])
			stack.frame = with_callers_category(reader->profile, stack);
		vec_push(rows, add_row(reader, &reader->profile->stacks, &stack));
	}
}

void firefox_read_tables(struct file_object holder)
{
	struct firefox_reader *reader = holder.reader;
	/* Each refers only to earlier ones. */
	const struct {
		const char *key;
		void (*read)(struct file_object table, struct u32_vec *rows);
		struct u32_vec *rows;
	} tables[] = {
		{ "sources", read_sources, &reader->sources },
		{ "resourceTable", read_resources, &reader->resources },
		{ "nativeSymbols", read_symbols, &reader->symbols },
		{ "funcTable", read_funcs, &reader->funcs },
		{ "frameTable", read_frames, &reader->frames },
		{ "stackTable", read_stacks, &reader->stacks },
	};

	read_strings(holder);
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		struct file_object table = member_table(holder, tables[i].key, OPTIONAL);

		if (!table.node)
			continue;
		tables[i].rows->count = 0;
		tables[i].read(table, tables[i].rows);
		json_node_clear(table.node);
	}
}
