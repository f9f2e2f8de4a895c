#include "report/stable_name.h"

#include <string.h>

#include "base/memory.h"

void stable_name_init(regex_t *made_up)
{
	regcomp(made_up,
		/* ".constprop.0", ".cold", ".llvm.123". The third group only looks ahead. */
		"\\.(constprop|isra|part|cold|lto_priv|llvm|__uniq|specialized|localalias)"
		"(\\.[0-9]+)?(\\.|$)"
		/* The same, as demanglers write it: " [clone .isra.0]", " (.llvm.123)" */
		"| \\[clone \\.[^]]*]?| \\(\\.[^)]*\\)?"
		/* The hash of Rust's old mangling, and a crate's in its new */
		"|::h[0-9a-f]{16}\\>|\\[[0-9a-f]{12,}]"
		/* The address of one of the JVM's hidden classes */
		"|/0x[0-9a-f]*",
		REG_EXTENDED);
}

char *stable_function_name(const regex_t *made_up, const char *name)
{
	char *stable = xstrdup(name), *end = stable + (*name != '\0');
	const char *rest = name + (*name != '\0');

	for (regmatch_t found[4]; regexec(made_up, rest, ARRAY_SIZE(found), found, 0) == 0;) {
		end = mempcpy(end, rest, found[0].rm_so);
		rest += found[3].rm_so < 0 ? found[0].rm_eo : found[3].rm_so;
	}
	memcpy(end, rest, strlen(rest) + 1);
	return stable;
}

char *stable_unnamed_code_name(const char *library)
{
	if (!library)
		return xstrdup("[unnamed code]");
	const char *version = strstr(library, ".so.");
	int length = version ? (size_t)(version - library) + strlen(".so") : strlen(library);

	return xasprintf("[unnamed code in %.*s]", length, library);
}
