#include "export/client.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/secret_file.h"
#include "export/late_curl.h"

enum {
	ANSWER_LIMIT_BYTES = 64 << 10,
	LONGEST_WAIT_MS = 60000,
};

struct request {
	struct batch batch; /* empty while the slot is free */
	CURL *curl;
	struct byte_vec body, answer;
	struct error *unsent; /* why it could not start */
	char failure[CURL_ERROR_SIZE];
};

struct push_client {
	const struct push_settings *settings;
	const struct exporter *exporter;
	CURLM *transfers; /* which keeps the connections */
	CURL *model;
	struct curl_slist *headers;
	char *shown_url;
	struct request requests[MAX_REQUESTS_AT_ONCE];
};

DEFINE_CLEANUP(CURLU *, curl_url_cleanup)
DEFINE_CLEANUP(char *, curl_free)

struct error *check_url(const char *text)
{
	TRY(late_library_load(CURL_LIBRARY));
	CLEANUP(curl_url_cleanupp) CURLU *url = curl_url();
	CURLUcode code = curl_url_set(url, CURLUPART_URL, text, 0);

	/* The text is not quoted, as it may hold a password. */
	if (strncasecmp(text, "http://", 7) != 0 && strncasecmp(text, "https://", 8) != 0)
		return error_usage("the URL must start with http:// or https://");
	return code ? error_usage("the URL is malformed: %s", curl_url_strerror(code)) : NULL;
}

char *url_without_secrets(const char *url)
{
	static const CURLUPart secrets[] = { CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY,
					     CURLUPART_FRAGMENT };
	CLEANUP(curl_url_cleanupp) CURLU *parsed = curl_url();
	CLEANUP(curl_freep) char *text = NULL;

	curl_url_set(parsed, CURLUPART_URL, url, 0);
	for (size_t i = 0; i < ARRAY_SIZE(secrets); i++)
		curl_url_set(parsed, secrets[i], NULL, 0);
	curl_url_get(parsed, CURLUPART_URL, &text, 0);
	return xstrdup(text ?: "");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl sets the type */
static size_t keep_answer(char *part, size_t size, size_t count, void *context)
{
	struct byte_vec *answer = context;

	vec_append(answer, part, MIN(size * count, ANSWER_LIMIT_BYTES - answer->count));
	return size * count;
}

/* For each request, so that credentials can be rotated without a reload. */
static struct error *load_credentials(const char *path, CURL *curl)
{
	AUTO_FREE char *secret = NULL;

	if (!path)
		return NULL;
	TRY(error_wrap(secret_read_line(path, &secret), "cannot use the credentials in %s", path));
	bool is_password = secret && strchr(secret, ':');

	curl_easy_setopt(curl, CURLOPT_HTTPAUTH, is_password ? CURLAUTH_BASIC : CURLAUTH_BEARER);
	curl_easy_setopt(curl, CURLOPT_USERPWD, is_password ? secret : NULL);
	curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, is_password ? NULL : secret);
	return NULL;
}

/* The URL is the server's root, which may have a path of its own, or the whole route. */
static char *route_url(const char *url, const char *route)
{
	int length = (int)strcspn(url, "?#");
	const char *query = url + length;

	while (url[length - 1] == '/')
		length--;
	return xasprintf("%.*s%s%s", length, url, strstr(url, route) ? "" : route, query);
}

static void configure(struct push_client *client)
{
	const struct exporter *exporter = client->exporter;
	const struct push_settings *settings = client->settings;
	AUTO_FREE char *url = route_url(settings->url, exporter->route);
	AUTO_FREE char *tenant = xasprintf("X-Scope-OrgID: %s", settings->tenant ?: "");
	CURL *curl = client->model;

	client->shown_url = url_without_secrets(settings->url);
	for (const char *const *header = exporter->headers; *header; header++)
		client->headers = curl_slist_append(client->headers, *header);
	if (settings->tenant)
		client->headers = curl_slist_append(client->headers, tenant);
	if (settings->ca_file) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, settings->ca_file);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "plumbline/" PLUMBLINE_VERSION);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(settings->timeout_ns / NS_PER_MS));
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_answer);
}

struct error *push_client_create(const struct push_settings *settings, struct push_client **out)
{
	TRY(late_library_load(CURL_LIBRARY));
	CLEANUP(push_client_destroyp) struct push_client *client = xcalloc(1, sizeof(*client));

	client->settings = settings;
	client->exporter = exporter_of(settings->protocol);
	client->model = curl_easy_init();
	client->transfers = curl_multi_init();
	if (!client->model || !client->transfers)
		return error_new("cannot start libcurl");
	if (settings->ca_file && faccessat(AT_FDCWD, settings->ca_file, R_OK, AT_EACCESS))
		return error_errno(errno, "cannot read the certificates in %s", settings->ca_file);
	configure(client);
	TRY(load_credentials(settings->credentials_file, client->model));
	*out = TAKE(client);
	return NULL;
}

void push_client_destroy(struct push_client *client)
{
	curl_multi_cleanup(client->transfers);
	curl_easy_cleanup(client->model);
	curl_slist_free_all(client->headers);
	free(client->shown_url);
	free(client);
}

#define for_each_request(each, client)                     \
	for (struct request * (each) = (client)->requests; \
	     (each) < (client)->requests + MAX_REQUESTS_AT_ONCE; (each)++)

static struct error *start(struct push_client *client, struct request *request)
{
	CURL *curl = request->curl = curl_easy_duphandle(client->model);

	if (!curl)
		return error_new("libcurl is out of memory");
	TRY(load_credentials(client->settings->credentials_file, curl));
	vec_for_each(parcel, &request->batch.parcels)
		vec_append(&request->body, parcel->bytes.items, parcel->bytes.count);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)request->body.count);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body.items);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, request->failure);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &request->answer);
	if (curl_multi_add_handle(client->transfers, curl))
		return error_new("libcurl cannot start a request");
	return NULL;
}

void push_client_send(struct push_client *client, struct batch batch)
{
	struct request *request = client->requests;

	while (request->batch.parcels.count)
		request++;
	request->batch = batch;
	request->unsent = start(client, request);
}

void push_client_wait(struct push_client *client, int64_t until_ns)
{
	int64_t wait_ms = (until_ns - clock_ns(CLOCK_MONOTONIC)) / NS_PER_MS + 1;
	int running;

	curl_multi_poll(client->transfers, NULL, 0, (int)MAX(MIN(wait_ms, LONGEST_WAIT_MS), 0),
			NULL);
	curl_multi_perform(client->transfers, &running);
}

void push_client_wake(struct push_client *client)
{
	curl_multi_wakeup(client->transfers);
}

static struct batch release(struct push_client *client, struct request *request)
{
	struct batch batch = request->batch;

	curl_multi_remove_handle(client->transfers, request->curl);
	curl_easy_cleanup(request->curl);
	vec_free(&request->body);
	vec_free(&request->answer);
	error_destroyp(&request->unsent);
	*request = (struct request){ 0 };
	return batch;
}

static enum push_outcome outcome_of(const struct exporter *exporter, long status)
{
	switch (status) {
	case 400:
	case 413:
	case 422:
		return PUSH_INVALID;
	case 401: /* the credentials may be half way through their rotation */
		return PUSH_OUTAGE;
	case 429:
		return PUSH_LIMITED;
	default:
		if (status / 100 == 2)
			return PUSH_TAKEN;
		return (status == 408 || status >= 500) && exporter->is_passing(status)
			       ? PUSH_OUTAGE
			       : PUSH_BARRED;
	}
}

static struct push_answer read_answer(const struct push_client *client, struct request *request,
				      CURLcode code)
{
	const struct exporter *exporter = client->exporter;
	struct push_answer answer = { .outcome = PUSH_OUTAGE };
	struct bytes body = { request->answer.items, request->answer.count };
	curl_off_t pause_seconds = 0;
	long status = 0;

	if (code) {
		answer.error =
			error_new("cannot push to %s: %s", client->shown_url,
				  *request->failure ? request->failure : curl_easy_strerror(code));
		return answer;
	}
	curl_easy_getinfo(request->curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(request->curl, CURLINFO_RETRY_AFTER, &pause_seconds);
	answer.outcome = outcome_of(exporter, status);
	answer.asked_pause_ns = MAX(MIN(pause_seconds, INT32_MAX), 0) * NS_PER_SECOND;
	if (answer.outcome != PUSH_TAKEN) {
		body = exporter->explanation(body);
		answer.error = error_new("%s answered a push with status %ld%s%.*s",
					 client->shown_url, status, body.size ? ": " : "",
					 (int)MIN(body.size, SHOWN_ANSWER_BYTES),
					 (const char *)body.data ?: "");
	} else if (exporter->check_success) {
		answer.error = error_wrap(exporter->check_success(body), "%s took only a part",
					  client->shown_url);
	}
	return answer;
}

bool push_client_next_answer(struct push_client *client, struct push_answer *answer)
{
	int left;

	for_each_request(request, client)
	{
		if (!request->unsent)
			continue;
		*answer = (struct push_answer){ .outcome = PUSH_OUTAGE,
						.error = TAKE(request->unsent) };
		answer->batch = release(client, request);
		return true;
	}
	const CURLMsg *ended = curl_multi_info_read(client->transfers, &left);

	for_each_request(request, client)
	{
		if (!ended || request->curl != ended->easy_handle)
			continue;
		*answer = read_answer(client, request, ended->data.result);
		answer->batch = release(client, request);
		return true;
	}
	return false;
}

bool push_client_abandon(struct push_client *client, struct batch *batch)
{
	for_each_request(request, client)
	{
		if (!request->batch.parcels.count)
			continue;
		*batch = release(client, request);
		return true;
	}
	return false;
}
