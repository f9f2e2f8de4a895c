/*
 * The routes of the built-in page, which web/source.js asks. The caller has checked the token.
 *
 * `GET /` is the page. `POST /QUESTION?FLAG=VALUE&...` is the output of `plumbline answer`.
 */
#pragma once

#include "serve/asker.h"
#include "serve/http.h"

#define FIREFOX_PROFILER "https://profiler.firefox.com"

struct page_server {
	struct asker asker;
	struct string_vec subject; /* the words that tell `plumbline answer` what is shown */
	/* A request may name one of these as its host, or localhost, or any IP address. */
	struct string_vec hosts;
	/* More such names. A page that a proxy serves under one of these may ask as well. */
	struct string_vec public_hosts;
	const char *hosts_advice;
	const char *viewer; /* the address of the Firefox Profiler */
	bool serves_sources;
	bool has_code_views; /* beside the page, for that viewer */
};

/* The triggers' directory may be NULL, for the usual one. */
void page_server_show_store(struct page_server *server, const char *directory,
			    const char *trigger_directory);
void page_server_deinit(struct page_server *server);

bool page_has_route(const char *route);
/* `route` is the end of the request's path, from the slash after which the page lives. */
void page_serve(struct page_server *server, const char *route, const struct http_request *request,
		struct http_response *response);
