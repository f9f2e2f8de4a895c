/* Loads the libraries in argv[1] and argv[2] in turn, which puts them at one address. */
#include <dlfcn.h>

#include "spin.h"

ALWAYS_INLINE void run_plugin(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	((void (*)(void))dlsym(library, "plugin_entry"))();
	dlclose(library);
}

static FRAME void host_first(const char *path)
{
	run_plugin(path);
	NO_TAIL_CALL();
}

static FRAME void host_second(const char *path)
{
	run_plugin(path);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	for (int round = 0; argc > 2 && round < 30; round++) {
		host_first(argv[1]);
		host_second(argv[2]);
	}
	return 0;
}
