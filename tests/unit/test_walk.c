/* Walks of made-up stacks through generated functions, with and without tables. */
#include "support/assembled.h"
#include "support/test.h"
#include "unwind/unwind.h"

enum {
	FUNCTION_COUNT = 48,
	FUNCTION_BYTES = 128,
	CALL_OFFSET = 64,
	DEPTH_LIMIT = 200,
	STACK_WORDS = 8192,
	CODE_ADDRESS = 0x55550000,
	STACK_ADDRESS = 0x7ffd0000,
	ROUNDS = 500,
	/* After the functions: where signal handlers return to. */
	TRAMPOLINE_ADDRESS = CODE_ADDRESS + FUNCTION_COUNT * FUNCTION_BYTES,
};

static const uint64_t signature_mask = 0x007f000000000000;
static const struct arch *const arches[] = { &arch_x86_64, &arch_aarch64 };

/* Function 0 is the root. Each saves two registers, and may keep its frame's place in one. */
struct shape {
	uint32_t frame_bytes;
	int anchor; /* 0 or 1 for one of the saved registers, or -1 if the frame's size is fixed */
	bool has_table;
};

struct world {
	const struct arch *arch;
	uint8_t saved[2];
	uint64_t seed;
	struct shape shapes[FUNCTION_COUNT];
	struct code_region region;
	struct unwinder *unwinder;

	struct registers registers;
	uint64_t stack[STACK_WORDS];
	uint64_t chain[DEPTH_LIMIT]; /* the frames' addresses, outermost first */
	size_t depth;
};

static void write_function(FILE *out, bool is_x86, const struct shape *shape, bool is_root)
{
	const char *names[2] = { is_x86 ? "rbp" : "x29", is_x86 ? "rbx" : "x19" };
	const char *sp = is_x86 ? "rsp" : "sp", *table = shape->has_table ? "" : "//";
	uint32_t size = shape->frame_bytes, cfa = size + (is_x86 ? 8 : 0);

	fprintf(out, ".p2align 7\n%s.cfi_startproc\n", table);
	fprintf(out,
		is_x86 ? "sub rsp, %u; mov [rsp], rbp; mov [rsp+8], rbx\n"
		       : "sub sp, sp, %u; stp x29, x19, [sp]; str x30, [sp, 16]\n",
		size);
	fprintf(out, "%s.cfi_def_cfa_offset %u\n", table, cfa);
	for (int i = 0; i < (is_x86 ? 2 : 3); i++)
		fprintf(out, "%s.cfi_offset %s, -%u\n", table, i < 2 ? names[i] : "x30",
			cfa - 8 * i);
	fprintf(out, "mov %s, 1; mov %s, 1\n", names[0], names[1]);
	if (shape->anchor >= 0)
		fprintf(out, "mov %s, %s; %s\n%s.cfi_def_cfa_register %s\n", names[shape->anchor],
			sp, is_x86 ? "sub rsp, rsi" : "sub sp, sp, x1", table,
			names[shape->anchor]);
	if (is_root)
		fprintf(out, ".cfi_undefined %s\n", is_x86 ? "rip" : "x30");
	fprintf(out, ".p2align 6\n%s\n", is_x86 ? "call rdi" : "blr x0");
	if (shape->anchor >= 0)
		fprintf(out, "mov %s, %s\n", sp, names[shape->anchor]);
	fprintf(out,
		is_x86 ? "mov rbp, [rsp]; mov rbx, [rsp+8]; add rsp, %u; ret\n"
		       : "ldp x29, x19, [sp]; ldr x30, [sp, 16]; add sp, sp, %u; ret\n",
		size);
	fprintf(out, "%s.cfi_endproc\n", table);
}

static struct world *world_create(const struct arch *arch)
{
	struct world *world = xcalloc(1, sizeof(*world));
	bool is_x86 = arch == &arch_x86_64;
	AUTO_FREE char *source = NULL;
	size_t size;
	FILE *out = open_memstream(&source, &size);

	world->arch = arch;
	world->saved[0] = arch->frame_pointer;
	world->saved[1] = is_x86 ? X86_RBX : 19;
	fputs(".p2align 7\npc:\n", out);
	for (size_t i = 0; i < FUNCTION_COUNT; i++) {
		world->shapes[i] = (struct shape){
			.frame_bytes = (is_x86 ? 24 : 32) + 16 * random_below(&world->seed, 8),
			.anchor = (int)(i % 3) - 1,
			.has_table = i % 2 == 0,
		};
		write_function(out, is_x86, &world->shapes[i], i == 0);
	}
	fprintf(out, ".p2align 7\n%s", is_x86 ? "mov rax, 15; syscall" : "mov x8, 139; svc 0");
	fclose(out);

	struct object *object = assemble(arch, source);

	world->region =
		(struct code_region){ CODE_ADDRESS, TRAMPOLINE_ADDRESS + FUNCTION_BYTES,
				      CODE_ADDRESS - object->entry_relative_address, object };
	world->unwinder = unwinder_create(arch, true);
	return world;
}

static void world_destroy(struct world *world)
{
	unwinder_destroy(world->unwinder);
	object_unref(world->region.object);
	free(world);
}
DEFINE_CLEANUP(struct world *, world_destroy)

static uint64_t *word_at(struct world *world, uint64_t address)
{
	return &world->stack[(address - STACK_ADDRESS) / 8];
}

static uint64_t call_address(size_t function)
{
	return CODE_ADDRESS + function * FUNCTION_BYTES + CALL_OFFSET;
}

static uint64_t return_address(const struct world *world, size_t function)
{
	return call_address(function) + (world->arch == &arch_x86_64 ? 2 : 4);
}

/* Does to the registers and the stack what the function does up to its call. */
static void enter(struct world *world, size_t function, uint64_t link)
{
	const struct shape *shape = &world->shapes[function];
	uint64_t *value = world->registers.value, *sp = &value[world->arch->stack_pointer];

	if (world->arch == &arch_x86_64)
		*word_at(world, *sp -= 8) = link;
	*sp -= shape->frame_bytes;
	if (world->arch == &arch_aarch64)
		*word_at(world, *sp + 16) = link | (world->seed & signature_mask);
	for (int i = 0; i < 2; i++) {
		*word_at(world, *sp + 8ULL * i) = value[world->saved[i]];
		value[world->saved[i]] = shape->anchor == i ? *sp : 1;
	}
	if (shape->anchor >= 0)
		*sp -= 16ULL * random_below(&world->seed, 8);
	world->registers.pc = call_address(function);
}

/* Unused words hold return addresses, as real stacks' do, so a wrong step would go unnoticed. */
static void make_stack(struct world *world)
{
	uint64_t link = 0;

	for (size_t i = 0; i < STACK_WORDS; i++)
		world->stack[i] = return_address(world, random_below(&world->seed, FUNCTION_COUNT));
	world->registers.value[world->arch->stack_pointer] = STACK_ADDRESS + sizeof(world->stack);
	world->depth = 2 + random_below(&world->seed, DEPTH_LIMIT - 1);
	for (size_t i = 0; i < world->depth; i++) {
		size_t function = i ? 1 + random_below(&world->seed, FUNCTION_COUNT - 1) : 0;

		enter(world, function, link);
		link = return_address(world, function);
		world->chain[i] = i + 1 < world->depth ? link - 1 : world->registers.pc;
	}
}

/* Leaves out the words from `gap_start` to `gap_end`. ASan sees any read outside the two copies. */
static struct unwind_result walk_with_gap(struct world *world, size_t gap_start, size_t gap_end)
{
	size_t sizes[2] = { 8 * gap_start, 8 * (STACK_WORDS - gap_end) };
	AUTO_FREE uint8_t *low = xcalloc(1, sizes[0] ?: 1);
	AUTO_FREE uint8_t *high = xcalloc(1, sizes[1] ?: 1);
	struct unwind_input input = {
		.registers = &world->registers,
		.segments = { { STACK_ADDRESS, { low, sizes[0] } },
			      { STACK_ADDRESS + 8 * gap_end, { high, sizes[1] } } },
		.segment_count = sizes[1] ? 2 : 1,
		.regions = &world->region,
		.region_count = 1,
		.pointer_signature_mask = world->arch == &arch_aarch64 ? signature_mask : 0,
	};

	memcpy(low, world->stack, sizes[0]);
	memcpy(high, world->stack + gap_end, sizes[1]);
	return unwinder_walk(world->unwinder, &input);
}

static struct unwind_result walk(struct world *world)
{
	return walk_with_gap(world, STACK_WORDS, STACK_WORDS);
}

static void assert_frames_are_true(const struct world *world, struct unwind_result result)
{
	assert_in_range(result.frame_count, 1, world->depth);
	assert_int_equal(result.stop == UNWIND_ROOT, result.frame_count == world->depth);
	for (size_t i = 0; i < result.frame_count; i++)
		assert_int_equal(result.frames[i].runtime_address,
				 world->chain[world->depth - 1 - i]);
}

static size_t random_used_word(struct world *world)
{
	size_t first =
		word_at(world, world->registers.value[world->arch->stack_pointer]) - world->stack;

	return first + random_below(&world->seed, STACK_WORDS - first);
}

static void for_many_stacks(void (*check)(struct world *world))
{
	for (size_t i = 0; i < ARRAY_SIZE(arches); i++) {
		CLEANUP(world_destroyp) struct world *world = world_create(arches[i]);

		for (int round = 0; round < ROUNDS; round++) {
			make_stack(world);
			check(world);
		}
	}
}

static void check_whole(struct world *world)
{
	struct unwind_result result = walk(world);

	assert_int_equal(result.stop, UNWIND_ROOT);
	assert_frames_are_true(world, result);
}

TEST(the_walk_returns_the_generated_chain)
{
	for_many_stacks(check_whole);
}

static void check_cut(struct world *world)
{
	struct unwind_result result = walk_with_gap(world, random_used_word(world), STACK_WORDS);

	assert_frames_are_true(world, result);
	assert_true(result.stop == UNWIND_ROOT || result.stop == UNWIND_STACK_CUT ||
		    result.stop == UNWIND_LOST_REGISTER);
}

TEST(a_stack_that_is_cut_short_gives_its_inner_frames_and_says_so)
{
	for_many_stacks(check_cut);
}

static void check_absent_start(struct world *world)
{
	const struct unwind_input input = {
		.registers = &world->registers,
		.regions = &world->region,
		.region_count = 1,
		.is_whole = true,
	};
	struct unwind_result result = unwinder_walk(world->unwinder, &input);

	assert_frames_are_true(world, result);
	assert_int_equal(result.stop, UNWIND_ABSENT_PAGE);
}

TEST(a_stack_whose_first_page_is_absent_is_not_called_unknown)
{
	for_many_stacks(check_absent_start);
}

static void check_gap(struct world *world)
{
	size_t start = random_used_word(world);
	struct unwind_result result = walk_with_gap(world, start, start + 1);

	assert_frames_are_true(world, result);
	assert_true(result.stop == UNWIND_ROOT || result.stop == UNWIND_ABSENT_PAGE ||
		    result.stop == UNWIND_LOST_REGISTER);
}

TEST(missing_bytes_inside_a_stack_never_give_a_wrong_frame)
{
	for_many_stacks(check_gap);
}

static uint64_t wild_value(struct world *world)
{
	switch (random_below(&world->seed, 4)) {
	case 0:
		return STACK_ADDRESS + 8 * random_used_word(world);
	case 1:
		return CODE_ADDRESS + random_below(&world->seed, FUNCTION_COUNT * FUNCTION_BYTES);
	case 2:
		return TRAMPOLINE_ADDRESS;
	default:
		return world->seed;
	}
}

static void check_damaged(struct world *world)
{
	for (uint32_t left = random_below(&world->seed, 400); left; left--)
		world->stack[random_used_word(world)] = wild_value(world);
	world->registers.value[world->saved[world->seed >> 63]] = wild_value(world);

	struct unwind_result result = walk(world);

	assert_in_range(result.frame_count, 1, STACK_WORDS);
	for (size_t i = 0; i < result.frame_count; i++)
		assert_in_range(result.frames[i].runtime_address, world->region.start,
				world->region.end - 1);
}

TEST(the_walk_of_a_damaged_stack_ends_and_stays_in_code)
{
	for_many_stacks(check_damaged);
}

static void check_cycle(struct world *world)
{
	bool is_x86 = world->arch == &arch_x86_64;
	uint64_t *saved_sp = word_at(world, STACK_ADDRESS + (is_x86 ? 160 : 560));

	world->registers.pc = saved_sp[1] = TRAMPOLINE_ADDRESS;
	world->registers.value[world->arch->stack_pointer] = saved_sp[0] = STACK_ADDRESS;

	struct unwind_result result = walk(world);

	assert_int_equal(result.stop, UNWIND_NO_PROGRESS);
	assert_in_range(result.frame_count, 1, 2);
}

TEST(a_signal_frame_that_leads_to_itself_ends_the_walk)
{
	for_many_stacks(check_cycle);
}
