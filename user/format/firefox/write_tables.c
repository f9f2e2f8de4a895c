/* Writes `libs` and the tables under `shared`, which serve all threads. */
#include "format/firefox/writer.h"

enum {
	RESOURCE_IS_LIBRARY = 1
};

/* The format has three ways to say "none", and they are not interchangeable. */
static int64_t or_null(uint32_t index)
{
	return index == NO_INDEX ? COLUMN_NULL : index;
}

static int64_t or_minus_one(uint32_t index)
{
	return index == NO_INDEX ? -1 : (int64_t)index;
}

static int64_t null_if_zero(uint32_t number)
{
	return number ? number : COLUMN_NULL;
}

static void write_libs(struct firefox_writer *writer)
{
	struct json_writer *json = writer->document.json;

	json_begin_array(json, "libs");
	table_for_each(struct profile_lib, lib, &writer->profile->libs) {
		json_begin_object(json, NULL);
		put_text(writer, "arch", lib->arch);
		put_text(writer, "name", lib->name);
		put_text(writer, "path", lib->path);
		put_text(writer, "debugName", lib->name);
		put_text(writer, "debugPath", lib->debug_path);
		put_text(writer, "breakpadId", lib->breakpad_id);
		put_text(writer, "codeId", lib->code_id);
		if (lib->link_address)
			json_put_int(json, "linkAddress", lib->link_address);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_stacks(struct firefox_writer *writer)
{
	uint32_t count = writer->profile->stacks.count;
	AUTO_FREE struct {
		uint32_t frame, prefix_offset;
	} *rows = xcalloc(count, sizeof(*rows));

	for (uint32_t index = 0; index < count; index++) {
		const struct profile_stack *stack = profile_stack(writer->profile, index);
		uint32_t row = writer->stack_rows[index];

		rows[row].frame = stack->frame;
		if (stack->parent != NO_INDEX)
			rows[row].prefix_offset = row - writer->stack_rows[stack->parent];
	}
	document_begin_table(&writer->document, "stackTable", count);
	COLUMN("frame", COLUMN_I32, rows[i].frame);
	COLUMN("prefixOffset", COLUMN_I32, rows[i].prefix_offset);
	document_end_table(&writer->document, count);
}

static void write_frames(struct firefox_writer *writer)
{
	const struct profile_frame *frames = writer->profile->frames.rows;
	uint32_t count = writer->profile->frames.count;

	document_begin_table(&writer->document, "frameTable", count);
	/* Addresses from 2 GiB up wrap in both containers alike, and our reader undoes it. */
	COLUMN("address", COLUMN_I32, (int32_t)frames[i].relative_address);
	COLUMN("lib", COLUMN_I32, or_minus_one(frames[i].lib));
	COLUMN("inlineDepth", COLUMN_U8,
	       frames[i].inline_depth < UINT8_MAX ? frames[i].inline_depth : UINT8_MAX);
	COLUMN("category", COLUMN_PLAIN, frames[i].category);
	COLUMN("subcategory", COLUMN_PLAIN, frames[i].subcategory);
	COLUMN("nativeSymbol", COLUMN_PLAIN, or_null(frames[i].symbol));
	COLUMN("innerWindowID", COLUMN_PLAIN, 0);
	COLUMN("line", COLUMN_PLAIN, null_if_zero(frames[i].line));
	COLUMN("column", COLUMN_PLAIN, null_if_zero(frames[i].column));
	COLUMN("originalLocation", COLUMN_PLAIN, COLUMN_NULL);
	/* This and the functions' names often both count up, and side by side they cost one. */
	COLUMN("func", COLUMN_I32, frames[i].func);
	document_end_table(&writer->document, count);
}

static void write_funcs(struct firefox_writer *writer)
{
	const struct profile_func *funcs = writer->profile->funcs.rows;
	uint32_t count = writer->profile->funcs.count;

	document_begin_table(&writer->document, "funcTable", count);
	COLUMN("name", COLUMN_PLAIN, string_row(writer, funcs[i].name));
	COLUMN("isJS", COLUMN_BOOL, funcs[i].flags & FUNC_IS_SCRIPT);
	COLUMN("relevantForJS", COLUMN_BOOL, funcs[i].flags & FUNC_RELEVANT_FOR_SCRIPT);
	COLUMN("resource", COLUMN_PLAIN, or_minus_one(funcs[i].lib));
	COLUMN("source", COLUMN_PLAIN, or_null(funcs[i].source));
	COLUMN("lineNumber", COLUMN_PLAIN, null_if_zero(funcs[i].line));
	COLUMN("columnNumber", COLUMN_PLAIN, COLUMN_NULL);
	COLUMN("originalLocation", COLUMN_PLAIN, COLUMN_NULL);
	document_end_table(&writer->document, count);
}

static void write_resources(struct firefox_writer *writer)
{
	const struct profile_lib *libs = writer->profile->libs.rows;
	uint32_t count = writer->profile->libs.count;

	document_begin_table(&writer->document, "resourceTable", count);
	COLUMN("name", COLUMN_PLAIN, string_row(writer, libs[i].name));
	COLUMN("host", COLUMN_PLAIN, COLUMN_NULL);
	COLUMN("type", COLUMN_PLAIN, RESOURCE_IS_LIBRARY);
	document_end_table(&writer->document, count);
}

static void write_symbols(struct firefox_writer *writer)
{
	const struct profile_symbol *symbols = writer->profile->symbols.rows;
	uint32_t count = writer->profile->symbols.count;

	document_begin_table(&writer->document, "nativeSymbols", count);
	COLUMN("libIndex", COLUMN_PLAIN, or_minus_one(symbols[i].lib));
	COLUMN("address", COLUMN_PLAIN, symbols[i].relative_address);
	COLUMN("name", COLUMN_PLAIN, string_row(writer, symbols[i].name));
	COLUMN("functionSize", COLUMN_PLAIN, null_if_zero(symbols[i].size_bytes));
	document_end_table(&writer->document, count);
}

static void write_sources(struct firefox_writer *writer)
{
	const struct profile_source *sources = writer->profile->sources.rows;
	uint32_t count = writer->profile->sources.count;

	document_begin_table(&writer->document, "sources", count);
	COLUMN("id", COLUMN_PLAIN, COLUMN_NULL);
	COLUMN("filename", COLUMN_PLAIN, string_row(writer, sources[i].filename));
	COLUMN("startLine", COLUMN_PLAIN, 1);
	COLUMN("startColumn", COLUMN_PLAIN, 1);
	COLUMN("sourceMapURL", COLUMN_PLAIN, COLUMN_NULL);
	json_begin_array(writer->document.json, "content");
	for (uint32_t i = 0; i < count; i++)
		json_put_string(writer->document.json, NULL, sources[i].content);
	json_end_array(writer->document.json);
	document_end_table(&writer->document, count);
}

void firefox_write_tables(struct firefox_writer *writer)
{
	struct json_writer *json = writer->document.json;

	write_libs(writer);
	json_begin_object(json, "shared");
	write_stacks(writer);
	write_frames(writer);
	write_funcs(writer);
	write_resources(writer);
	write_symbols(writer);
	write_sources(writer);
	json_put_literal(json, "sourceLocationTable",
			 "{\"source\":[],\"line\":[],\"column\":[],\"length\":0}");
	document_begin_list(&writer->document, "stringArray", writer->strings.count);
	vec_for_each(id, &writer->strings)
		put_text(writer, NULL, *id);
	document_end_list(&writer->document, writer->strings.count);
	json_end_object(json);
}
