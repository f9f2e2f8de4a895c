#include "runtime/hotspot/map_names.h"

#include "base/text.h"

/* The name without its result; or NULL, as for "StubRoutines (1)" and "I2C/C2I adapters(0xbb)". */
static const char *declared_method(const char *name)
{
	const char *space = strchr(name, ' '), *open = strchr(name, '(');

	if (!space || !open || open < space || !text_ends_with(name, ")"))
		return NULL;
	size_t length = open - space - 1;

	return memchr(space + 1, '.', length) && strcspn(space + 1, " :") > length ? space + 1
										   : NULL;
}

static const char *respell_signature(char *name)
{
	char *separator = strstr(name, ";::");

	if (*name != 'L' || !separator)
		return name;
	*separator = '.';
	memmove(separator + 1, separator + 3, strlen(separator + 3) + 1);
	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
	return name + 1;
}

bool jvm_describe(char *name, struct script_code *code)
{
	const char *method = declared_method(name);

	if (!method && (*name != 'L' || !strstr(name, ";::")))
		return false;
	*code = (struct script_code){ { { method } }, method != NULL, "Compiled" };
	while (!method && name && code->function_count < INLINED_FUNCTION_LIMIT) {
		char *arrow = strstr(name, "->");

		if (arrow)
			*arrow = '\0';
		code->functions[code->function_count++].name = respell_signature(name);
		name = arrow ? arrow + 2 : NULL;
	}
	return true;
}
