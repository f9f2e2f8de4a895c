#include "store/scan.h"

#include <sys/param.h>

#include "base/date.h"
#include "format/format.h"
#include "store/joiner.h"
#include "store/store.h"

struct error *scan_extent(const char *directory, struct span *unix_span)
{
	CLEANUP(vec_free) struct stored_file_vec files = { 0 };

	TRY(store_list(directory, STORE_OF_WINDOWS, &files));
	if (!files.count)
		return error_new("%s holds no windows; a daemon writes its first after one "
				 "continuous.window, and until then there is `plumbline snapshot`",
				 directory);
	*unix_span = (struct span){ files.items[0].begin_unix_ns };
	vec_for_each(file, &files)
		unix_span->end_ns = MAX(unix_span->end_ns, file->begin_unix_ns + file->length_ns);
	return NULL;
}

static struct error *nothing_in_range(const char *directory)
{
	struct span extent;

	TRY(scan_extent(directory, &extent));
	AUTO_FREE char *first = spell_date(extent.start_ns);
	AUTO_FREE char *last = spell_date(extent.end_ns);

	return error_new("%s has no readable window of that time; it reaches from %s to %s",
			 directory, first, last);
}

static struct error *visit_window(const struct scan *scan, const char *path, bool *has_any)
{
	const struct store_query *query = scan->query;
	CLEANUP(profile_destroyp) struct profile *window = NULL;

	TRY(profile_read(path, &window));
	__int128 begin_unix_ns = (__int128)window->start_unix_ns + window->begin_ns;

	if (begin_unix_ns < 0 || begin_unix_ns > INT64_MAX)
		return error_new("%s: its date is impossible", path);
	if (!piece_cut(window, query->filter, query->from_unix_ns - (int64_t)begin_unix_ns,
		       query->to_unix_ns - (int64_t)begin_unix_ns))
		return NULL;
	TRY(error_wrap(scan->visit(scan->context, window, DETAIL_WINDOWS), "%s", path));
	*has_any = true;
	return NULL;
}

struct error *scan_store(const struct scan *scan)
{
	const struct store_query *query = scan->query;
	CLEANUP(vec_free) struct stored_file_vec files = { 0 };
	bool has_any = false;

	TRY(store_list(query->directory, STORE_OF_WINDOWS, &files));
	vec_for_each(file, &files) {
		/* A name rounds the start down to a millisecond. */
		if (file->begin_unix_ns >= query->to_unix_ns ||
		    file->begin_unix_ns + file->length_ns + NS_PER_MS <= query->from_unix_ns)
			continue;
		AUTO_FREE char *path = store_path(query->directory, STORE_OF_WINDOWS, file);

		error_warn(error_wrap(visit_window(scan, path, &has_any), "a window is skipped"));
	}
	return has_any ? NULL : nothing_in_range(query->directory);
}
