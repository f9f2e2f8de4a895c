/* Runs the plugin argv[1], makes argv[3] executable mappings, then runs argv[2] at its address. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "spin.h"

static FRAME void run_plugin(const char *path, int self, int mapping_count)
{
	void *library = dlopen(path, RTLD_NOW);

	for (int i = 0; i < 40; i++)
		((void (*)(void))dlsym(library, "plugin_entry"))();
	while (mapping_count-- > 0)
		munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, self, 0), 4096);
	dlclose(library);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 1;
	run_plugin(argv[1], open(argv[0], O_RDONLY), (int)strtol(argv[3], NULL, 10));
	run_plugin(argv[2], -1, 0);
	return 0;
}
