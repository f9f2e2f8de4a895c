#include "base/late_library.h"

#include <assert.h>
#include <dlfcn.h>

struct error *late_library_load(const char *library)
{
	return dlopen(library, RTLD_NOW) ? NULL : error_new("cannot load %s", dlerror());
}

void *late_library_function(const char *library, const char *name)
{
	void *handle = dlopen(library, RTLD_NOW | RTLD_NOLOAD);
	void *function = handle ? dlsym(handle, name) : NULL;

	assert(function);
	return function;
}
