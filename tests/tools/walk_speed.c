/*
 * walk_speed DEPTH: walks its own stack from below DEPTH varied frames, with the unwinder and with
 * the C library's backtrace(), and prints each one's frames and CPU nanoseconds a frame.
 */
#include <execinfo.h>
#include <link.h>
#include <stdio.h>
#include <time.h>

#include "../unit/support/bare_code.h"
#include "base/vec.h"
#include "unwind/unwind.h"

enum {
	FRAMES_TO_WALK = 1000000,
	DEPTH_LIMIT = 4096
};

struct region_vec VEC_OF(struct code_region);

extern void
	*__libc_stack_end; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static int add_regions(struct dl_phdr_info *info, size_t size __attribute__((unused)),
		       void *context)
{
	struct region_vec *regions = context;
	struct object *object = NULL;

	error_destroy(
		open_object_at(*info->dlpi_name ? info->dlpi_name : "/proc/self/exe", &object));
	for (size_t i = 0; object && i < object->segment_count; i++) {
		const struct object_segment *segment = &object->segments[i];
		uint64_t start = info->dlpi_addr + segment->relative_address;

		if (segment->is_executable)
			vec_push(regions, (struct code_region){ start, start + segment->memory_size,
								info->dlpi_addr, object });
	}
	return 0;
}

static int compare_regions(const void *left, const void *right)
{
	return COMPARE(((const struct code_region *)left)->start,
		       ((const struct code_region *)right)->start);
}

static void report(const char *name, size_t frame_count, size_t round_count, clock_t start)
{
	printf("%s %zu %f\n", name, frame_count,
	       (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC /
		       (double)(frame_count * round_count));
}

static void measure(void)
{
	static void *addresses[DEPTH_LIMIT];
	CLEANUP(unwinder_destroyp) struct unwinder *unwinder = unwinder_create(&arch_x86_64, true);
	CLEANUP(vec_free) struct region_vec regions = { 0 };
	struct registers registers = { 0 };
	uint8_t *sp;

	dl_iterate_phdr(add_regions, &regions);
	vec_sort(&regions, compare_regions);
	__asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
			 : "=&a"(registers.pc), "=&c"(sp), "=&d"(registers.value[X86_RBP]));
	registers.value[X86_RSP] = (uintptr_t)sp;

	const struct unwind_input input = {
		.registers = &registers,
		.segments = { { (uintptr_t)sp, { sp, (uint8_t *)__libc_stack_end - sp } } },
		.segment_count = 1,
		.regions = regions.items,
		.region_count = regions.count,
	};
	size_t frame_count = backtrace(addresses, DEPTH_LIMIT);
	size_t round_count = FRAMES_TO_WALK / frame_count;
	clock_t start = clock();

	for (size_t i = 0; i < round_count; i++)
		backtrace(addresses, DEPTH_LIMIT);
	report("backtrace", frame_count, round_count, start);
	frame_count = unwinder_walk(unwinder, &input).frame_count;
	start = clock();
	for (size_t i = 0; i < round_count; i++)
		unwinder_walk(unwinder, &input);
	report("plumbline", frame_count, round_count, start);
}

static void descend(unsigned long depth);

#define LEVEL(size)                                                             \
	static __attribute__((noinline)) void level_##size(unsigned long depth) \
	{                                                                       \
		volatile char locals[size] = { 0 };                             \
                                                                                \
		descend(depth);                                                 \
		locals[0] = (char)(locals[0] + depth);                          \
	}
LEVEL(8)
LEVEL(40)
LEVEL(72)
LEVEL(300)

static void descend(unsigned long depth)
{
	static void (*const levels[])(unsigned long) = { level_8, level_40, level_72, level_300 };

	if (depth)
		levels[depth * depth / 3 % ARRAY_SIZE(levels)](depth - 1);
	else
		measure();
}

int main(int argc, char **argv)
{
	descend(argc > 1 ? strtoul(argv[1], NULL, 10) : 0);
	return 0;
}
