#include "daemon/pull.h"

#include <microhttpd.h>
#include <poll.h>

#include "base/units.h"
#include "export/scrape.h"
#include "format/format.h"
#include "profile/filter.h"

/* Anybody who can connect may ask, and the daemon joins the answer in its own memory. */
enum {
	DEFAULT_SECONDS = 30,
	MAX_SECONDS = 300,
	MAX_PROFILES_AT_ONCE = 4,
};

struct query {
	int64_t seconds;
	bool is_whole;
	struct profile_filter filter;
};

static const char *const attribute_keys[] = {
	ATTRIBUTE_SERVICE, ATTRIBUTE_UNIT,	ATTRIBUTE_CGROUP,   ATTRIBUTE_CONTAINER,
	ATTRIBUTE_POD,	   ATTRIBUTE_NAMESPACE, ATTRIBUTE_TRACE_ID, ATTRIBUTE_SPAN_ID,
};

static void query_deinit(struct query *query)
{
	profile_filter_deinit(&query->filter);
}

static struct error *parse_seconds(const char *text, int64_t *seconds)
{
	*seconds = 0;
	error_destroy(parse_count(text, seconds));
	if (*seconds < 1 || *seconds > MAX_SECONDS)
		return error_usage("seconds must be a whole number from 1 to %d", MAX_SECONDS);
	return NULL;
}

static struct error *parse_switch(const char *name, const char *text, bool *is_on)
{
	*is_on = !*text || strcmp(text, "true") == 0 || strcmp(text, "1") == 0;
	if (!*is_on && strcmp(text, "false") != 0 && strcmp(text, "0") != 0)
		return error_usage("%s must be true or false", name);
	return NULL;
}

static struct error *parse_parameter(struct query *query, const char *name, const char *value)
{
	struct profile_filter *filter = &query->filter;

	for (size_t i = 0; i < ARRAY_SIZE(attribute_keys); i++) {
		if (strcmp(name, attribute_keys[i]) == 0) {
			conditions_add(&filter->conditions, name, value);
			return NULL;
		}
	}
	if (strcmp(name, "seconds") == 0)
		return parse_seconds(value, &query->seconds);
	if (strcmp(name, "where") == 0)
		return error_wrap(conditions_parse(&filter->conditions, value), "where");
	if (strcmp(name, "whole") == 0)
		return parse_switch(name, value, &query->is_whole);
	if (strcmp(name, "no-inlines") == 0)
		return parse_switch(name, value, &filter->folds_inlines);
	if (strcmp(name, "scripts-only") == 0)
		return parse_switch(name, value, &filter->keeps_scripts);
	if (strcmp(name, "process") == 0)
		vec_push(&filter->processes, xstrdup(value));
	else if (strcmp(name, "thread") == 0)
		vec_push(&filter->threads, xstrdup(value));
	else if (strcmp(name, "measure") == 0)
		filter->measure = value;
	else
		return error_usage(
			"there is no parameter '%s'; use seconds, service, unit, cgroup, "
			"container, pod, namespace, process, thread, trace_id, span_id, "
			"where=KEY=GLOB, measure, no-inlines, scripts-only or whole",
			name);
	return NULL;
}

static struct error *parse_query(const struct http_request *request, struct query *query)
{
	CLEANUP(vec_free) struct http_parameter_vec parameters = http_request_parameters(request);

	vec_for_each(parameter, &parameters)
		TRY(parse_parameter(query, parameter->name, parameter->value));
	return NULL;
}

/* A filter that nothing passes gives an empty profile: an idle service is no failure. */
static struct error *profile_next(struct pulls *pulls, const struct query *query,
				  struct byte_vec *pprof)
{
	CLEANUP(profile_destroyp) struct profile *profile = NULL;

	if (poll(&(struct pollfd){ pulls->stop_fd, POLLIN }, 1, (int)query->seconds * 1000) > 0)
		return error_new("the daemon is reloading or stopping; try again");
	int64_t now_ns = clock_ns(CLOCK_BOOTTIME);

	TRY(history_catch_up(pulls->history, now_ns));
	TRY(history_join(pulls->history, now_ns - query->seconds * NS_PER_SECOND, now_ns,
			 &profile));
	struct error *error = profile_choose_measure(profile, query->filter.measure);

	if (error) {
		error->status = STATUS_USAGE;
		return error;
	}
	profile_filter(profile, &query->filter);
	if (query->is_whole)
		return output_encode(profile, ".pb.gz", pprof);
	scrape_encode(profile, pprof);
	return NULL;
}

void pull_serve(struct pulls *pulls, const struct http_request *request,
		struct http_response *response)
{
	CLEANUP(query_deinit) struct query query = { DEFAULT_SECONDS };
	struct error *error = parse_query(request, &query);

	if (!error) {
		error = pulls->under_way++ < MAX_PROFILES_AT_ONCE
				? profile_next(pulls, &query, &response->body)
				: error_new("%d profiles are under way; try later",
					    MAX_PROFILES_AT_ONCE);
		pulls->under_way--;
	}
	if (error) {
		http_refuse(response,
			    error->status == STATUS_USAGE ? MHD_HTTP_BAD_REQUEST
							  : MHD_HTTP_SERVICE_UNAVAILABLE,
			    error);
		return;
	}
	response->status = MHD_HTTP_OK;
	http_add_header(response, "Content-Type", "application/octet-stream");
}
