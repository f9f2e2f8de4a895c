#include "settings/session.h"

struct error *session_load(struct draft *draft, const char *path)
{
	draft->settings->file = xstrdup(path);
	return error_usage("%s: this build takes its settings from flags only", path);
}
