#include "settings/syntax.h"

#include <regex.h>
#include <sys/un.h>

#include "base/text.h"
#include "base/units.h"
#include "format/format.h"

static struct error *check_form(const char *text, const char *pattern, const char *form)
{
	CLEANUP(regfree) regex_t regex = { 0 };

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB) || regexec(&regex, text, 0, NULL, 0))
		return error_usage("'%s' is not %s", text, form);
	return NULL;
}

struct error *check_usdt(const char *text)
{
	return check_form(text, "^.+:[^:]+:[^:]+$", "of the form BINARY:PROVIDER:NAME");
}

struct error *check_function(const char *text)
{
	return check_form(text, "^[^:].*:.*[^:]$", "of the form BINARY:SYMBOL");
}

struct error *check_tracepoint(const char *text)
{
	return check_form(text, "^[^:/]+:[^:/]+$", "of the form GROUP:NAME");
}

struct error *check_event(const char *text)
{
	return check_form(text, "^[^:/]+(:[^:/]+)?$",
			  "an event's name, such as cycles, cycles:u, r01c2 or sched:sched_switch");
}

struct error *check_output(const char *text)
{
	TRY(output_check_format(text));
	return check_form(text, "^([^{]|[{](name|host|date|time)[}])*$",
			  "a file name whose braces hold name, host, date or time");
}

struct error *check_socket_path(const char *text)
{
	size_t limit = sizeof(((struct sockaddr_un *)NULL)->sun_path) - 1;

	if (strlen(text) > limit)
		return error_usage("the path of a socket has at most %zu bytes", limit);
	return NULL;
}

struct error *check_listen_address(const char *text)
{
	TRY(check_form(text, "^([^]:[/ ]*|\\[[^] ]+\\]):[0-9]{1,5}$",
		       "an address and a port, such as 127.0.0.1:7070 or [::1]:7070"));
	if (strtoul(strrchr(text, ':') + 1, NULL, 10) > UINT16_MAX)
		return error_usage("the port of '%s' is above %d", text, UINT16_MAX);
	return NULL;
}

struct error *check_host_name(const char *text)
{
	return check_form(text, "^[A-Za-z0-9_.-]+$",
			  "a host name without a port, such as web1.example.com");
}

struct error *check_header_value(const char *text)
{
	return check_form(text, "^[!-~]+$", "printable ASCII without spaces");
}

struct error *check_series_label(const char *text)
{
	return check_form(text, "^[A-Za-z][A-Za-z0-9_.]*=.",
			  "a label: a name of letters, digits, dots and _, with a value");
}
