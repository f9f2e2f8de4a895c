#include "store/window.h"

#include "format/firefox/firefox.h"
#include "format/firefox/shared_tracks.h"
#include "profile/coarsen.h"
#include "profile/row_copier.h"

struct error *window_read(int fd, struct profile **window)
{
	CLEANUP(fclosep) FILE *stream = fdopen(fd, "r");

	if (!stream) {
		close(fd);
		return error_new("there is no memory for it");
	}
	CLEANUP(profile_destroyp) struct profile *profile = profile_create();
	CLEANUP(source_deinit) struct source source;

	TRY(source_init(&source, stream));
	if (!slabs_recognise(source.unread))
		return error_new(source.unread.size ? "it is not a window" : "it is empty");
	TRY(firefox_read_slabs(&source, profile));
	*window = TAKE(profile);
	return NULL;
}

struct error *window_encode(struct profile *profile, struct byte_vec *bytes)
{
	CLEANUP(sink_close) struct sink sink = sink_to_memory(bytes, COMPRESS_SMALLER);

	profile_coarsen(profile);
	profile_sort_frames(profile);
	shared_tracks_pack(profile);
	struct error *error = firefox_write_text_slabs(profile, &sink);
	int errno_value = sink_close(&sink);

	if (errno_value)
		error_keep_first(&error, error_errno(errno_value, "cannot compress a window"));
	error_keep_first(&error, shared_tracks_unpack(profile));
	return error;
}
