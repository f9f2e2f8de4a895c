/* loader LIBRARY ARGUMENT...: runs a library's main() on a new thread. */
#include <dlfcn.h>
#include <pthread.h>

static int count;
static char **words;

static void *run(void *function)
{
	((int (*)(int, char **))function)(count, words);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	count = argc - 1;
	words = argv + 1;
	return pthread_create(&thread, NULL, run, dlsym(dlopen(argv[1], RTLD_LAZY), "main")) ||
	       pthread_join(thread, NULL);
}
