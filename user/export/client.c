#include "export/client.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/secret_file.h"
#include "export/late_curl.h"

enum {
	ANSWER_LIMIT_BYTES = 300,
};

struct push_client {
	const struct push_settings *settings;
	const atomic_llong *deadline_ns;
	CURL *curl;
	struct curl_slist *headers;
	char *shown_url;
	char failure[CURL_ERROR_SIZE];
	struct byte_vec answer; /* its start, for the log */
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

static int is_past_deadline(void *context, curl_off_t expected __attribute__((unused)),
			    curl_off_t received __attribute__((unused)),
			    curl_off_t to_send __attribute__((unused)),
			    curl_off_t sent __attribute__((unused)))
{
	return clock_ns(CLOCK_MONOTONIC) > *((struct push_client *)context)->deadline_ns;
}

/* For each request, so that credentials can be rotated without a reload. */
static struct error *load_credentials(struct push_client *client)
{
	const char *path = client->settings->credentials_file;
	AUTO_FREE char *secret = NULL;

	if (!path)
		return NULL;
	TRY(error_wrap(secret_read_line(path, &secret), "cannot use the credentials in %s", path));
	bool is_password = secret && strchr(secret, ':');

	curl_easy_setopt(client->curl, CURLOPT_HTTPAUTH,
			 is_password ? CURLAUTH_BASIC : CURLAUTH_BEARER);
	curl_easy_setopt(client->curl, CURLOPT_USERPWD, is_password ? secret : NULL);
	curl_easy_setopt(client->curl, CURLOPT_XOAUTH2_BEARER, is_password ? NULL : secret);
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

static void configure(struct push_client *client, const struct exporter *exporter)
{
	const struct push_settings *settings = client->settings;
	AUTO_FREE char *url = route_url(settings->url, exporter->route);
	AUTO_FREE char *tenant = xasprintf("X-Scope-OrgID: %s", settings->tenant ?: "");
	CURL *curl = client->curl;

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
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->failure);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_answer);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &client->answer);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_past_deadline);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, client);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

struct error *push_client_create(const struct exporter *exporter,
				 const struct push_settings *settings,
				 const atomic_llong *deadline_ns, struct push_client **out)
{
	TRY(late_library_load(CURL_LIBRARY));
	CLEANUP(push_client_destroyp) struct push_client *client = xcalloc(1, sizeof(*client));

	*client = (struct push_client){ settings, deadline_ns, curl_easy_init() };
	if (!client->curl)
		return error_new("cannot start libcurl");
	if (settings->ca_file && faccessat(AT_FDCWD, settings->ca_file, R_OK, AT_EACCESS))
		return error_errno(errno, "cannot read the certificates in %s", settings->ca_file);
	configure(client, exporter);
	TRY(load_credentials(client));
	*out = TAKE(client);
	return NULL;
}

void push_client_destroy(struct push_client *client)
{
	curl_easy_cleanup(client->curl);
	curl_slist_free_all(client->headers);
	vec_free(&client->answer);
	free(client->shown_url);
	free(client);
}

struct error *push_client_send(struct push_client *client, const struct byte_vec *request,
			       bool *is_final)
{
	long status = 0;

	*is_final = false;
	TRY(load_credentials(client));
	client->answer.count = 0;
	curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE, (long)request->count);
	curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, request->items);
	CURLcode code = curl_easy_perform(client->curl);

	if (code)
		return error_new("cannot push to %s: %s", client->shown_url,
				 *client->failure ? client->failure : curl_easy_strerror(code));
	curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
	if (status / 100 == 2)
		return NULL;
	*is_final = status < 500 && status != 408 && status != 429;
	vec_push(&client->answer, '\0');
	return error_new("%s answered a push with status %ld: %s", client->shown_url, status,
			 (char *)client->answer.items);
}
