/*
 * generator MODE...: a tiny JIT compiler. It puts code for `first` and then for `second` at one
 * address, calls each from a function of the same name, and names them in the way that MODE says.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "../spin.h"

/* With a frame record, it counts its argument down to zero. */
#ifdef __aarch64__
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xf1000400,
				 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#else
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
#endif

/* The same with no frame record. The size of its frame is computed, which defeats analysis. */
#ifdef __aarch64__
static const uint32_t bare_code[] = { 0xd10083ff, 0xd2800401, 0xf1000400,
				      0x54ffffe1, 0x8b2163ff, 0xd65f03c0 };
#define CIE_TAIL 4, 0x78, 30, 1, 0x1b, 0x0c, 31, 0, 0, 0
#define FDE_TAIL 0x41, 0x0e, 32, 0x44, 0x0e, 0
#else
static const uint8_t bare_code[] = { 0xb8, 0x00, 0x00, 0x00, 0x20, 0x0f, 0xc8, 0x48,
				     0x29, 0xc4, 0x0f, 0xc8, 0x48, 0xff, 0xcf, 0x75,
				     0xfb, 0x0f, 0xc8, 0x48, 0x01, 0xc4, 0xc3 };
#define CIE_TAIL 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1
#define FDE_TAIL 0x4a, 0x0e, 40, 0x4c, 0x0e, 8
#endif

static FILE *out;
static int is_dump, has_counter_times;

static uint64_t now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static uint64_t timestamp(void)
{
	uint64_t ticks;

#ifdef __aarch64__
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#else
	ticks = __builtin_ia32_rdtsc();
#endif
	return has_counter_times ? ticks : now_ns(CLOCK_MONOTONIC);
}

static void put(const uint64_t *words, size_t count)
{
	fwrite(words, sizeof(*words), count, out);
}

static void open_dump(void)
{
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	out = fopen(path, "w+");
	put((uint64_t[]){ 1ULL << 32 | 0x4a695444, 40, 0, timestamp(), has_counter_times }, 5);
	if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(out), 0) == MAP_FAILED)
		abort();
}

static void announce(const char *place, size_t code_size, const char *name, uint64_t index)
{
	uint64_t at = (uintptr_t)place, size = 56 + strlen(name) + 1 + code_size;

	if (!is_dump) {
		fprintf(out, "%lx %zx %s\n", at, code_size, name);
		fflush(out);
		return;
	}
	put((uint64_t[]){ size << 32, timestamp(), 0, at, at, code_size, index }, 7);
	fwrite(name, 1, strlen(name) + 1, out);
	fwrite(place, 1, code_size, out);
}

#define CALLER(name)                                                        \
	static FRAME void name(char *place)                                 \
	{                                                                   \
		uint64_t end = now_ns(CLOCK_THREAD_CPUTIME_ID) + 250000000; \
		while (now_ns(CLOCK_THREAD_CPUTIME_ID) < end)               \
			((void (*)(long))place)(1000000);                   \
	}
CALLER(call_first)
CALLER(call_second)
CALLER(call_moved)

/* An .eh_frame for `bare_code`, as if it lay just after that. */
static void announce_unwind_data(void)
{
	struct {
		uint32_t cie_size, cie_id;
		uint8_t cie[16];
		int32_t fde_size, cie_distance, start, code_size;
		uint8_t fde[8];
	} data = { 20,
		   0,
		   { 1, 'z', 'R', 0, CIE_TAIL },
		   20,
		   28,
		   -32 - (int)((sizeof(bare_code) + 7) & ~7U),
		   sizeof(bare_code),
		   { 0, FDE_TAIL } };

	put((uint64_t[]){ (40 + sizeof(data)) << 32 | 4, timestamp(), sizeof(data), 0, 0 }, 5);
	fwrite(&data, sizeof(data), 1, out);
}

/* Code that needs its unwind data, and then other code in its place, which must not get that. */
static int run_bare_code(char *place)
{
	is_dump = 1;
	open_dump();
	memcpy(place, bare_code, sizeof(bare_code));
	__builtin___clear_cache(place, place + 64);
	announce_unwind_data();
	announce(place, sizeof(bare_code), "first", 1);
	fflush(out);
	call_first(place);
	memcpy(place, code, sizeof(code));
	__builtin___clear_cache(place, place + 64);
	announce(place, sizeof(code), "second", 2);
	call_second(place);
	return 0;
}

int main(int argc, char **argv)
{
	char *place = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const char *mode = argc > 1 ? argv[1] : "";
	char map_path[64];

	if (strcmp(mode, "bare") == 0)
		return run_bare_code(place);
	memcpy(place, code, sizeof(code));
	memcpy(place + 64, code, sizeof(code));
	__builtin___clear_cache(place, place + 128);
	snprintf(map_path, sizeof(map_path), "/tmp/perf-%d.map", getpid());
	has_counter_times = strcmp(mode, "counter") == 0;
	is_dump = has_counter_times || strcmp(mode, "dump") == 0;
	if (is_dump) {
		open_dump();
	} else if (strcmp(mode, "map") == 0) {
		out = fopen(map_path, "w");
	} else {
		/* A shell command deals with the map, once the code has run. */
		call_first(place);
		setenv("MAP", map_path, 1);
		snprintf(map_path, sizeof(map_path), "%lx %zx", (uintptr_t)place, sizeof(code));
		setenv("RANGE", map_path, 1);
		return system(mode) != 0; /* NOLINT(cert-env33-c): the test gives the command */
	}
	announce(place, sizeof(code), "first", 1);
	call_first(place);
	announce(place, sizeof(code), "second", 2);
	call_second(place);
	if (is_dump) {
		uint64_t from = (uintptr_t)place, to = from + 64;

		put((uint64_t[]){ 64ULL << 32 | 1, timestamp(), 0, to, from, to, sizeof(code), 2 },
		    8);
		call_moved(place + 64);
		/* Half a record. */
		put((uint64_t[]){ 200ULL << 32, timestamp(), 0, to }, 4);
	}
	return 0;
}
