#include "store/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "base/date.h"
#include "store/joiner.h"
#include "store/pack.h"
#include "store/store.h"
#include "store/window.h"

struct pass {
	const struct scan *scan;
	const struct store_query *query;
	/* Spans. For a while after a pack is written, its windows are files as well. */
	struct table seen_windows, seen_packs;
	bool has_any, has_widened;
};

static void pass_deinit(struct pass *pass)
{
	table_deinit(&pass->seen_windows);
	table_deinit(&pass->seen_packs);
}

struct error *scan_extent(const char *directory, struct span *unix_span)
{
	CLEANUP(vec_free) struct stored_file_vec files = { 0 };

	TRY(store_list(directory, STORE_OF_WINDOWS, &files));
	if (!files.count)
		return error_new("%s holds no windows; a daemon writes its first after one "
				 "continuous.window, and until then there is `plumbline snapshot`",
				 directory);
	*unix_span = stored_span(files.items);
	vec_for_each(file, &files)
		unix_span->end_ns = MAX(unix_span->end_ns, stored_span(file).end_ns);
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

/* A name rounds the start down to a millisecond. */
static bool is_wanted(const struct pass *pass, struct span named)
{
	return named.start_ns < pass->query->to_unix_ns &&
	       named.end_ns + NS_PER_MS > pass->query->from_unix_ns;
}

static void warn_of_gap(struct error *error, const char *path, struct span span)
{
	AUTO_FREE char *from = spell_date(span.start_ns), *to = spell_date(span.end_ns);

	error_warn(error_wrap(error, "%s to %s is skipped: cannot read %s", from, to, path));
}

/* A piece without times cannot be cut, so it is taken whole unless it barely touches the range. */
static bool widen_to_piece(struct pass *pass, const struct profile *piece, struct span *cut)
{
	int64_t length_ns = piece->end_ns - piece->begin_ns;

	if (cut->start_ns > length_ns - MIN_GAP_NS || cut->end_ns < MIN_GAP_NS)
		return cut->start_ns <= 0 && cut->end_ns >= length_ns;
	if ((cut->start_ns > MIN_GAP_NS || cut->end_ns < length_ns - MIN_GAP_NS) &&
	    !pass->has_widened) {
		pass->has_widened = true;
		warning("the range is widened to whole windows, as those of that time keep only "
			"their totals");
	}
	*cut = (struct span){ 0, INT64_MAX };
	return true;
}

static struct error *hand_over(struct pass *pass, struct profile *piece, enum piece_detail detail)
{
	const struct store_query *query = pass->query;
	__int128 begin_unix_ns = (__int128)piece->start_unix_ns + piece->begin_ns;

	if (begin_unix_ns < 0 || begin_unix_ns > INT64_MAX)
		return error_new("its date is impossible");
	struct span cut = { query->from_unix_ns - (int64_t)begin_unix_ns,
			    query->to_unix_ns - (int64_t)begin_unix_ns };

	if ((profile_is_untimed(piece) && !widen_to_piece(pass, piece, &cut)) ||
	    !piece_cut(piece, query->filter, cut.start_ns, cut.end_ns))
		return NULL;
	TRY(pass->scan->visit(pass->scan->context, piece, detail));
	pass->has_any = true;
	return NULL;
}

static bool is_id(const char *pattern)
{
	return !pattern[strspn(pattern, "0123456789.")];
}

/* A summary does not have the ids of brief tasks. */
static bool asks_for_ids(const struct profile_filter *filter)
{
	vec_for_each(pattern, &filter->processes)
		if (is_id(*pattern))
			return true;
	vec_for_each(pattern, &filter->threads)
		if (is_id(*pattern))
			return true;
	return false;
}

static enum piece_detail least_detail(const struct pass *pass, const struct pack *pack)
{
	const struct store_query *query = pass->query;

	if (!pass->scan->detail_for || (query->filter && asks_for_ids(query->filter)))
		return DETAIL_WINDOWS;
	vec_for_each(window, &pack->windows) {
		struct span span = packed_span(window);

		if (span.start_ns < query->from_unix_ns || span.end_ns > query->to_unix_ns ||
		    table_find(&pass->seen_windows, &span))
			return DETAIL_WINDOWS;
	}
	return pass->scan->detail_for(pass->scan->context,
				      (struct span){ pack->windows.items[0].begin_unix_ns,
						     vec_last(&pack->windows)->begin_unix_ns });
}

/* Yields whether the summary stands for the pack. If it is damaged, the windows give the same. */
static bool visit_summary(struct pass *pass, const struct pack *pack, enum piece_detail detail)
{
	const struct scan *scan = pass->scan;
	CLEANUP(profile_destroyp) struct profile *summary = NULL;
	CLEANUP(error_destroyp)
	struct error *error = pack_read_summary(
		pack, detail == DETAIL_FUNCTIONS ? PART_FUNCTIONS : PART_TOTALS, &summary);

	if (error || (detail == DETAIL_FUNCTIONS && !scan->will_do(scan->context, summary)))
		return false;
	error = hand_over(pass, summary, detail);
	return !error;
}

static struct error *visit_packed_window(struct pass *pass, struct pack *pack, size_t row)
{
	CLEANUP(profile_destroyp) struct profile *window = NULL;

	TRY(pack_read_window(pack, row, &window));
	return hand_over(pass, window, DETAIL_WINDOWS);
}

static void visit_packed_windows(struct pass *pass, struct pack *pack, const char *path)
{
	struct error *error = NULL;
	struct span lost = { 0 };

	vec_for_each(window, &pack->windows) {
		struct span span = packed_span(window);

		if (!is_wanted(pass, span) || table_find(&pass->seen_windows, &span))
			continue;
		struct error *own = visit_packed_window(pass, pack, window - pack->windows.items);

		if (own) {
			lost = (struct span){ error ? lost.start_ns : span.start_ns, span.end_ns };
			error_keep_first(&error, own);
			continue;
		}
		table_add(&pass->seen_windows, &span, NULL);
		warn_of_gap(TAKE(error), path, lost);
	}
	warn_of_gap(error, path, lost);
}

/* These two take the descriptor. */
static void visit_pack(struct pass *pass, int fd, const char *path, struct span span)
{
	CLEANUP(pack_deinit) struct pack pack;
	struct error *error = pack_init(&pack, fd);

	if (error) {
		warn_of_gap(error, path, span);
		return;
	}
	for (enum piece_detail detail = least_detail(pass, &pack); detail < DETAIL_WINDOWS;
	     detail++) {
		if (!visit_summary(pass, &pack, detail))
			continue;
		vec_for_each(window, &pack.windows)
			table_add(&pass->seen_windows, (struct span[]){ packed_span(window) },
				  NULL);
		return;
	}
	visit_packed_windows(pass, &pack, path);
}

static void visit_window(struct pass *pass, int fd, const char *path, struct span span)
{
	CLEANUP(profile_destroyp) struct profile *window = NULL;

	warn_of_gap(window_read(fd, &window) ?: hand_over(pass, window, DETAIL_WINDOWS), path,
		    span);
}

/* Yields false if a file has gone since the listing, as it may have gone into a pack. */
static bool visit_files(struct pass *pass, const struct stored_file_vec *files)
{
	vec_for_each(file, files) {
		struct table *seen = file->is_pack ? &pass->seen_packs : &pass->seen_windows;
		struct span span = stored_span(file);

		if (!is_wanted(pass, span) || table_find(seen, &span))
			continue;
		AUTO_FREE char *path = store_path(pass->query->directory, STORE_OF_WINDOWS, file);
		int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

		if (fd < 0 && errno == ENOENT)
			return false;
		if (fd < 0)
			warn_of_gap(error_errno(errno, "it does not open"), path, span);
		else
			(file->is_pack ? visit_pack : visit_window)(pass, fd, path, span);
		table_add(seen, &span, NULL);
	}
	return true;
}

struct error *scan_store(const struct scan *scan)
{
	const struct table spans = TABLE_INIT(struct span, struct span);
	CLEANUP(pass_deinit) struct pass pass = { scan, scan->query, spans, spans };

	for (bool is_done = false; !is_done;) {
		CLEANUP(vec_free) struct stored_file_vec files = { 0 };

		TRY(store_list(scan->query->directory, STORE_OF_WINDOWS, &files));
		is_done = visit_files(&pass, &files);
	}
	return pass.has_any ? NULL : nothing_in_range(scan->query->directory);
}
