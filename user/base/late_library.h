/*
 * Libraries that are loaded when first used. Those for the network and for systemd bring in some
 * thirty others, for TLS, Kerberos and LDAP, which a recording has no use for and which take a
 * tenth of its time to start. LATE_LIBS in the Makefile lists them for the package's dependencies.
 */
#pragma once

#include "base/error.h"

/* The library stays loaded. */
struct error *late_library_load(const char *library);
/* The library must have been loaded. */
void *late_library_function(const char *library, const char *name) __attribute__((returns_nonnull));

/* After `#define f LATE_FUNCTION("libx.so.1", f)`, calls of f() need no change. */
#define LATE_FUNCTION(library, name) ((typeof(name) *)late_library_function(library, #name))
