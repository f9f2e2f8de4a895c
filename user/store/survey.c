#include "store/survey.h"

#include <errno.h>
#include <fcntl.h>

#include "format/format.h"
#include "profile/merge.h"
#include "profile/spans.h"
#include "store/pack.h"
#include "store/store.h"

static void add_packed(const char *directory, const struct stored_file *file,
		       struct span_vec *covered)
{
	AUTO_FREE char *path = store_path(directory, STORE_OF_WINDOWS, file);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	CLEANUP(pack_deinit) struct pack pack = { -1 };
	struct error *error =
		fd < 0 ? error_errno(errno, "it does not open") : pack_init(&pack, fd);

	for (size_t i = 0; !error && i < pack.windows.count; i++)
		vec_push(covered, packed_span(&pack.windows.items[i]));
	error_warn(error_wrap(error, "cannot read %s", path));
}

static struct error *survey_windows(const char *directory, struct store_survey *survey)
{
	CLEANUP(vec_free) struct stored_file_vec files = { 0 };
	CLEANUP(vec_free) struct span_vec covered = { 0 };

	TRY(store_list(directory, STORE_OF_WINDOWS, &files));
	vec_for_each(file, &files) {
		survey->size_bytes += file->size_bytes;
		if (file->is_pack)
			add_packed(directory, file, &covered);
		else
			vec_push(&covered, stored_span(file));
	}
	spans_unite(&covered);
	vec_for_each(span, &covered) {
		if (span == covered.items)
			survey->span.start_ns = span->start_ns;
		else if (span->start_ns - survey->span.end_ns >= MIN_GAP_NS)
			vec_push(&survey->gaps,
				 (struct span){ survey->span.end_ns, span->start_ns });
		survey->span.end_ns = span->end_ns;
	}
	return NULL;
}

static char *cause_of(const char *path)
{
	CLEANUP(profile_destroyp) struct profile *profile = NULL;

	error_warn(profile_read(path, &profile));
	const char *cause = profile ? profile_fact_text(profile, "Recording", FACT_TRIGGER) : NULL;

	return cause ? xstrdup(cause) : NULL;
}

struct error *store_survey(const char *directory, const char *trigger_directory,
			   struct store_survey *survey)
{
	AUTO_FREE char *within_store = xasprintf("%s/" TRIGGER_FOLDER, directory);
	CLEANUP(vec_free) struct stored_file_vec files = { 0 };

	*survey = (struct store_survey){ 0 };
	TRY(survey_windows(directory, survey));
	trigger_directory = trigger_directory ?: within_store;
	if (access(trigger_directory, F_OK))
		return NULL;
	TRY(store_list(trigger_directory, STORE_OF_TRIGGERS, &files));
	vec_for_each(file, &files) {
		char *path = store_path(trigger_directory, STORE_OF_TRIGGERS, file);

		vec_push(&survey->triggers,
			 (struct stored_trigger){ stored_span(file), cause_of(path), path });
	}
	return NULL;
}

void store_survey_deinit(struct store_survey *survey)
{
	vec_for_each(trigger, &survey->triggers) {
		free(trigger->cause);
		free(trigger->path);
	}
	vec_free(&survey->triggers);
	vec_free(&survey->gaps);
}
