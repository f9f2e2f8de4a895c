/* The forms of settings that are text. Each check gives a usage error that shows the right form. */
#pragma once

#include "export/client.h"

struct error *check_usdt(const char *text);
struct error *check_function(const char *text);
struct error *check_tracepoint(const char *text);
struct error *check_event(const char *text);
struct error *check_output(const char *text);
struct error *check_socket_path(const char *text);
struct error *check_listen_address(const char *text);
struct error *check_host_name(const char *text);
struct error *check_header_value(const char *text);
struct error *check_series_label(const char *text);
