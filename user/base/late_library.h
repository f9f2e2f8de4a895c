/*
 * Libraries that are loaded when first used. Those for the network bring in some thirty others, for
 * TLS, Kerberos and LDAP, which a recording has no use for and which take a tenth of its time to
 * start. LATE_LIBS in the Makefile lists them for the package's dependencies.
 */
#pragma once

#include "base/error.h"

/* The library stays loaded. */
struct error *late_library_load(const char *library);
/* The library must have been loaded. */
void *late_library_function(const char *library, const char *name) __attribute__((returns_nonnull));

/*
 * After `#define f LATE_FUNCTION("libx.so.1", f)`, calls of f() need no change. Each looks the
 * function up the first time that it is reached.
 */
#define LATE_FUNCTION(library, name)                                    \
	({                                                              \
		static void *_Atomic found_;                            \
		if (!found_)                                            \
			found_ = late_library_function(library, #name); \
		(typeof(name) *)found_;                                 \
	})
