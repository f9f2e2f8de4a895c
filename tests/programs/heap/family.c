/*
 * Calls each of an allocator's functions from a function of its own, 20 times for 1000 bytes, and
 * frees all but 5 of the blocks. As C++ it also uses the operators, and catches a failed `new`.
 */
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

#ifdef __cplusplus
#include <new>
#define PLAIN_FRAME extern "C" FRAME
#else
#define PLAIN_FRAME FRAME
#endif

enum {
	CALLS = 20,
	KEPT = 5,
	BYTES = 1000
};

static void *volatile blocks[CALLS], *volatile nothing;
static volatile size_t too_much = (size_t)1 << 47;

#define SITE(name, allocate, release)              \
	PLAIN_FRAME void name(void)                \
	{                                          \
		for (int i = 0; i < CALLS; i++) {  \
			void *block = allocate;    \
			blocks[i] = block;         \
		}                                  \
		for (int i = KEPT; i < CALLS; i++) \
			(release);                 \
	}

static inline __attribute__((always_inline)) void *aligned_by_posix(void)
{
	void *block;

	return posix_memalign(&block, 8, BYTES) ? NULL : block;
}

SITE(by_malloc, malloc(BYTES), free(blocks[i]))
SITE(by_calloc, calloc(BYTES / 10, 10), free(blocks[i]))
SITE(by_realloc, realloc(nothing, BYTES), free(blocks[i]))
SITE(by_reallocarray, reallocarray(nothing, BYTES / 10, 10), free(blocks[i]))
SITE(by_posix_memalign, aligned_by_posix(), free(blocks[i]))
SITE(aligned_far, memalign(256, BYTES), free(blocks[i]))
SITE(never_given, malloc(too_much), free(blocks[i]))
SITE(by_malloc_to_grow, malloc(BYTES), (void)0)
SITE(by_malloc_to_hand_on, malloc(BYTES), (void)0)
SITE(by_malloc_to_inherit, malloc(BYTES), (void)0)

PLAIN_FRAME void grow(void)
{
	for (int i = KEPT; i < CALLS; i++)
		blocks[i] = realloc(blocks[i], 100 * BYTES);
}

PLAIN_FRAME void *release_most(void *unused)
{
	for (int i = KEPT; i < CALLS; i++)
		free(blocks[i]);
	return unused;
}

#ifdef __cplusplus
SITE(by_new, operator new(BYTES), operator delete(blocks[i]))
SITE(by_new_sized, operator new(BYTES), operator delete(blocks[i], BYTES))
SITE(by_new_array, operator new[](BYTES), operator delete[](blocks[i]))
SITE(by_new_nothrow, operator new(BYTES, std::nothrow), operator delete(blocks[i]))
SITE(aligned_new, operator new(BYTES, std::align_val_t(8)),
		  operator delete(blocks[i], std::align_val_t(8)))
SITE(large_new, operator new(1000 * BYTES), operator delete(blocks[i]))

static void use_operators(bool may_throw)
{
	by_new();
	by_new_sized();
	by_new_array();
	by_new_nothrow();
	aligned_new();
	large_new();
	try {
		nothing = may_throw ? operator new(too_much) : NULL;
	} catch (const std::bad_alloc &) {
		puts("caught");
	}
}
#endif

int main(int argc, char **argv)
{
	pthread_t thread;

	(void)argv;
	by_malloc();
	by_calloc();
	by_realloc();
	by_reallocarray();
	by_posix_memalign();
	aligned_far();
	never_given();
	by_malloc_to_grow();
	grow();
	by_malloc_to_hand_on();
	pthread_create(&thread, NULL, release_most, NULL);
	pthread_join(thread, NULL);
	/* A child that frees its copies leaves the parent's as they are. */
	by_malloc_to_inherit();
	if (!fork()) {
		usleep(50000);
		for (int i = 0; i < CALLS; i++)
			free(blocks[i]);
		_exit(0);
	}
	wait(NULL);
	release_most(NULL);
#ifdef __cplusplus
	use_operators(argc > 1);
#endif
	return !argc;
}
