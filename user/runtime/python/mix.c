#include "runtime/python/mix.h"

#define TORN "Python frames changed while being read"
#define UNNAMED "Python function not readable"

struct mixer {
	struct python_functions *functions;
	struct profile *profile;
	const struct python_stack *stack;
	struct unwind_result native;
	size_t native_done;
	struct mixed_frame_vec *mixed;
	const char *flaw;
};

static void take_native(struct mixer *mixer, size_t until)
{
	for (; mixer->native_done < until; mixer->native_done++)
		vec_push(mixer->mixed,
			 (struct mixed_frame){ &mixer->native.frames[mixer->native_done] });
}

static void take_python(struct mixer *mixer, size_t from, size_t until)
{
	for (size_t i = from; i < until; i++) {
		const struct python_frame *frame = &mixer->stack->blocks[i].frame;

		if (!frame->code_id)
			continue;
		uint32_t row = python_functions_frame(mixer->functions, mixer->profile,
						      mixer->stack->pid, frame);

		if (row == NO_INDEX)
			mixer->flaw = UNNAMED;
		else
			vec_push(mixer->mixed, (struct mixed_frame){ NULL, row });
	}
}

/* The next native frame that holds a stack address; the count of frames if there is none. */
static size_t find_holder(const struct mixer *mixer, uint64_t address)
{
	const struct unwind_frame *frames = mixer->native.frames;
	const struct python_stack *stack = mixer->stack;

	for (size_t i = mixer->native_done; i + 1 < mixer->native.frame_count; i++)
		if (frames[i].stack_pointer <= address && address < frames[i + 1].stack_pointer &&
		    frames[i].region && frames[i].region->start <= stack->loop_start &&
		    stack->loop_start < frames[i].region->end)
			return i;
	return mixer->native.frame_count;
}

/* For frames whose mark was not reached. */
static size_t find_loop(const struct mixer *mixer)
{
	size_t i = mixer->native_done;

	while (i < mixer->native.frame_count &&
	       (mixer->native.frames[i].runtime_address < mixer->stack->loop_start ||
		mixer->native.frames[i].runtime_address >= mixer->stack->loop_end))
		i++;
	return i;
}

/* The Python frames of one call of the loop. False if there is no place for them. */
static bool place_run(struct mixer *mixer, size_t from, size_t until)
{
	uint64_t mark = mixer->stack->blocks[until - 1].block.runtime_address;
	size_t holder = mark ? find_holder(mixer, mark) : find_loop(mixer);
	bool is_held = holder < mixer->native.frame_count;

	/* Where the native stack ends early, the Python frames beyond its end are still true. */
	if (!is_held && mixer->native.stop == UNWIND_ROOT)
		return false;
	take_native(mixer, holder);
	mixer->native_done += is_held;
	take_python(mixer, from, until);
	return true;
}

const char *python_mix(struct python_functions *functions, struct profile *profile,
		       const struct python_stack *stack, struct unwind_result native,
		       struct mixed_frame_vec *mixed)
{
	struct mixer mixer = { functions, profile, stack, native, .mixed = mixed };
	size_t first = 0;

	mixed->count = 0;
	for (size_t i = 0; i < stack->block_count; i++) {
		const struct python_block *block = &stack->blocks[i];

		if (block->frame.cut == PYTHON_TORN)
			break;
		if (block->frame.cut == PYTHON_TOO_DEEP && place_run(&mixer, first, i + 1))
			return unwind_stop_text(UNWIND_TOO_DEEP);
		if (!block->block.runtime_address)
			continue;
		if (!place_run(&mixer, first, i + 1))
			break;
		first = i + 1;
	}
	take_native(&mixer, native.frame_count);
	if (native.stop != UNWIND_ROOT)
		return unwind_stop_text(native.stop);
	return first < stack->block_count ? TORN : mixer.flaw;
}
