#include "process/attribute_sources.h"

#include "base/text.h"
#include "object/go_labels.h"
#include "object/thread_local.h"

#define THREAD_CONTEXT_SYMBOL "otel_thread_ctx_v1"

static struct attribute_source source_at(const struct thread_local_place *place,
					 enum attribute_form form)
{
	return (struct attribute_source){ place->slot_relative_address, place->offset, form,
					  place->access };
}

struct attribute_sources attribute_sources_in(const struct object *object)
{
	struct attribute_sources sources = { 0 };
	struct attribute_source *next = sources.items, labels;
	struct thread_local_place place;

	if (thread_local_by_tag(object, ATTRIBUTE_SCOPES_TAG, &place))
		*next++ = source_at(&place, FORM_SCOPES);
	if (thread_local_by_name(object, THREAD_CONTEXT_SYMBOL, &place))
		*next++ = source_at(&place, FORM_THREAD_CONTEXT);
	if (go_labels_find(object, &labels))
		*next = labels;
	return sources;
}

/* Many libraries may share one variable, and must leave room for the other forms. */
static void add_source(struct attribute_sources *all, struct attribute_source source)
{
	size_t alike = 0;

	for (struct attribute_source *each = all->items; each < all->items + ATTRIBUTE_SOURCE_LIMIT;
	     each++) {
		if (memcmp(each, &source, sizeof(source)) == 0 ||
		    (each->form == source.form && ++alike == ATTRIBUTE_SOURCE_LIMIT - 1))
			return;
		if (!each->form) {
			*each = source;
			return;
		}
	}
}

void attribute_sources_add(struct attribute_sources *all, const struct attribute_sources *of_file,
			   uint64_t bias, bool is_musl)
{
	for (size_t i = 0; i < ATTRIBUTE_SOURCE_LIMIT && of_file->items[i].form; i++) {
		struct attribute_source source = of_file->items[i];

		if (source.access != TLS_FIXED) {
			source.slot_address += bias;
			source.is_musl = is_musl;
		}
		add_source(all, source);
	}
}

bool is_musl_loader(const char *path)
{
	return text_starts_with(basename(path), "ld-musl-") || text_ends_with(path, "/libc.so");
}
