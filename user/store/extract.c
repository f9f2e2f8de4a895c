#include "store/extract.h"

#include "base/clock.h"
#include "base/date.h"
#include "format/format.h"
#include "store/store.h"

static struct error *add_window(const char *path, int64_t from_unix_ns, int64_t to_unix_ns,
				struct joiner *joiner)
{
	CLEANUP(profile_destroyp) struct profile *window = NULL;

	TRY(profile_read(path, &window));
	__int128 begin_unix_ns = (__int128)window->start_unix_ns + window->begin_ns;

	if (begin_unix_ns < 0 || begin_unix_ns > INT64_MAX)
		return error_new("%s: its date is impossible", path);
	return error_wrap(joiner_add(joiner, window, from_unix_ns - (int64_t)begin_unix_ns,
				     to_unix_ns - (int64_t)begin_unix_ns),
			  "%s", path);
}

static struct error *nothing_in_range(const char *directory, const struct stored_file_vec *files)
{
	if (!files->count)
		return error_new("%s holds no windows; a daemon writes its first after one "
				 "continuous.window, and until then there is `plumbline snapshot`",
				 directory);
	AUTO_FREE char *first = spell_date(files->items[0].begin_unix_ns);
	AUTO_FREE char *last =
		spell_date(vec_last(files)->begin_unix_ns + vec_last(files)->length_ns);

	return error_new("%s has no readable window of that time; it reaches from %s to %s",
			 directory, first, last);
}

struct error *extract_range(const char *directory, int64_t from_unix_ns, int64_t to_unix_ns,
			    struct joiner *joiner)
{
	CLEANUP(vec_free) struct stored_file_vec files = { 0 };

	TRY(store_list(directory, STORE_OF_WINDOWS, &files));
	vec_for_each(file, &files) {
		/* A name rounds the start down to a millisecond. */
		if (file->begin_unix_ns >= to_unix_ns ||
		    file->begin_unix_ns + file->length_ns + NS_PER_MS <= from_unix_ns)
			continue;
		AUTO_FREE char *path = store_path(directory, STORE_OF_WINDOWS, file);

		error_warn(error_wrap(add_window(path, from_unix_ns, to_unix_ns, joiner),
				      "a window is skipped"));
	}
	return joiner->merger ? NULL : nothing_in_range(directory, &files);
}
