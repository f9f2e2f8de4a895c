/* The built-in page, as the daemon serves it for its store. */
#pragma once

#include "serve/page.h"
#include "settings/settings.h"

#define PAGE_PATH "/page"

/* Call page_server_deinit() after a failure too. */
struct error *daemon_page_init(struct page_server *page,
			       const struct continuous_settings *settings);
/* For a request whose path starts with PAGE_PATH, and which has the token. */
void daemon_page_serve(struct page_server *page, const struct http_request *request,
		       struct http_response *response);
