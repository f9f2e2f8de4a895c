/* The forms of settings that are text. Each check gives a usage error that shows the right form. */
#pragma once

#include "base/error.h"

struct error *check_usdt(const char *text);
struct error *check_function(const char *text);
struct error *check_tracepoint(const char *text);
struct error *check_output(const char *text);
struct error *check_socket_path(const char *text);
struct error *check_listen_address(const char *text);
struct error *check_url(const char *text);
struct error *check_header_value(const char *text);
struct error *check_series_label(const char *text);

/* A URL that passed check_url(), less its credentials, query and fragment. The caller frees it. */
char *url_without_secrets(const char *url);
