#include "format/page/page.h"

#include "base/user.h"
#include "codec/atomic_file.h"

/* Declares a string that holds some files. mk/web.mk tells make of the dependency. */
#define EMBED_TEXT(name, files)                                           \
	__asm__(".pushsection .rodata\n" #name ":\n.irp file, " files     \
		"\n.incbin \"web/\\file\"\n.endr\n.byte 0\n.popsection"); \
	extern const char(name)[] __attribute__((visibility("hidden")))

EMBED_TEXT(page_markup, "page.html");
EMBED_TEXT(page_style, "page.css");
/* A class comes before those that extend it, and app.js, which starts the page, comes last. */
EMBED_TEXT(page_script,
	   "text.js, dom.js, view.js, stacks.js, data.js, filter.js, tally.js, "
	   "tree.js, change.js, trend.js, source.js, search.js, palette.js, canvas.js, "
	   "flame.js, chart.js, table.js, lists.js, details.js, export.js, "
	   "controls.js, summary.js, app.js");

/* Writes the markup up to a placeholder, and gives what follows that. */
static const char *put_until(struct sink *sink, const char *markup, const char *placeholder)
{
	const char *found = strstr(markup, placeholder);

	sink_write(sink, markup, found - markup);
	return found + strlen(placeholder);
}

void page_write_html(struct sink *sink, bool is_served, page_filler *fill, const void *context)
{
	CLEANUP(json_writer_deinit) struct json_writer json;
	const char *rest = put_until(sink, page_markup, "@CONNECT@");

	sink_puts(sink, is_served ? "'self'" : "'none'");
	rest = put_until(sink, rest, "@STYLE@");
	sink_puts(sink, page_style);
	rest = put_until(sink, rest, "@DATA@");
	json_writer_init(&json, sink, JSON_IN_HTML);
	json_begin_object(&json, NULL);
	fill(&json, context);
	json_end_object(&json);
	rest = put_until(sink, rest, "@SCRIPT@");
	sink_puts(sink, page_script);
	sink_puts(sink, rest);
}

struct error *page_write(const struct profile *profile, struct sink *sink)
{
	page_write_html(sink, false, page_put_data,
			&(struct page_data){ .sides = { { profile } } });
	return NULL;
}

struct error *page_save(const struct page_data *data, const char *path)
{
	AS_USER(invoking_user());
	CLEANUP(atomic_file_deinit) struct atomic_file file;

	TRY(atomic_file_init(&file, path, COMPRESS_NONE));
	page_write_html(&file.sink, false, page_put_data, data);
	return atomic_file_commit(&file);
}
