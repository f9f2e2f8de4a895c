#include "runtime/interpreter/mix.h"

struct mixer {
	struct function_cache *functions;
	struct profile *profile;
	const struct interpreted_stack *stack;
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

static void take_interpreted(struct mixer *mixer, size_t from, size_t until)
{
	for (size_t i = from; i < until; i++) {
		const struct interpreted_frame *frame = &mixer->stack->blocks[i].frame;

		if (!frame->function_id)
			continue;
		uint32_t row = function_cache_frame(mixer->functions, mixer->profile,
						    mixer->stack->process, frame);

		if (row == NO_INDEX)
			mixer->flaw = mixer->stack->process->file.interpreter->unnamed;
		else
			vec_push(mixer->mixed, (struct mixed_frame){ NULL, row });
	}
}

/* The next native frame that holds a stack address; the count of frames if there is none. */
static size_t find_holder(const struct mixer *mixer, uint64_t address)
{
	const struct unwind_frame *frames = mixer->native.frames;
	const struct interpreted_process *process = mixer->stack->process;
	uint64_t loop = process->bias + process->file.loops[0].start;

	for (size_t i = mixer->native_done; i + 1 < mixer->native.frame_count; i++)
		if (frames[i].stack_pointer <= address && address < frames[i + 1].stack_pointer &&
		    frames[i].region && frames[i].region->start <= loop &&
		    loop < frames[i].region->end)
			return i;
	return mixer->native.frame_count;
}

static bool is_in_loop(const struct interpreted_process *process, const struct unwind_frame *frame)
{
	const struct relative_range *loops = process->file.loops;
	uint64_t address = frame->runtime_address - process->bias;

	for (size_t i = 0; i < INTERPRETER_LOOP_LIMIT && loops[i].end; i++)
		if (loops[i].start <= address && address < loops[i].end)
			return true;
	return false;
}

/* For a run without a mark. */
static size_t find_loop(const struct mixer *mixer)
{
	size_t i = mixer->native_done;

	while (i < mixer->native.frame_count &&
	       !is_in_loop(mixer->stack->process, &mixer->native.frames[i]))
		i++;
	return i;
}

/*
 * A call of the loop that is being entered or left has no frames yet, or no more. Without marks,
 * only the numbers of calls and of runs can tell.
 */
static void pass_idle_call(struct mixer *mixer)
{
	const struct interpreted_stack *stack = mixer->stack;
	size_t runs = 0, calls = 0;

	if (!mixer->native.frame_count || !is_in_loop(stack->process, mixer->native.frames))
		return;
	for (size_t i = 0; i < stack->block_count; i++) {
		if (stack->blocks[i].block.runtime_address)
			return;
		runs += stack->blocks[i].frame.flags & INTERPRETED_ENDS_RUN;
	}
	for (size_t i = 0; i < mixer->native.frame_count; i++)
		calls += is_in_loop(stack->process, &mixer->native.frames[i]);
	if (calls == runs + 1)
		take_native(mixer, 1);
}

/* The frames of one call of the loop. False if there is no place for them. */
static bool place_run(struct mixer *mixer, size_t from, size_t until)
{
	uint64_t mark = mixer->stack->blocks[until - 1].block.runtime_address;
	size_t holder = mark ? find_holder(mixer, mark) : find_loop(mixer);
	bool is_held = holder < mixer->native.frame_count;

	/* Where the native stack ends early, the frames beyond its end are still true. */
	if (!is_held && mixer->native.stop == UNWIND_ROOT)
		return false;
	take_native(mixer, holder);
	mixer->native_done += is_held;
	take_interpreted(mixer, from, until);
	return true;
}

const char *interpreted_stack_mix(struct function_cache *functions, struct profile *profile,
				  const struct interpreted_stack *stack,
				  struct unwind_result native, struct mixed_frame_vec *mixed)
{
	struct mixer mixer = { functions, profile, stack, native, .mixed = mixed };
	size_t first = 0;

	mixed->count = 0;
	pass_idle_call(&mixer);
	for (size_t i = 0; i < stack->block_count; i++) {
		const struct interpreted_block *block = &stack->blocks[i];

		if (block->frame.flags & INTERPRETED_TORN)
			break;
		if (block->frame.flags & INTERPRETED_TOO_DEEP && place_run(&mixer, first, i + 1))
			return unwind_stop_text(UNWIND_TOO_DEEP);
		if (!(block->frame.flags & INTERPRETED_ENDS_RUN))
			continue;
		if (!place_run(&mixer, first, i + 1))
			break;
		first = i + 1;
	}
	take_native(&mixer, native.frame_count);
	if (native.stop != UNWIND_ROOT)
		return unwind_stop_text(native.stop);
	return first < stack->block_count ? stack->process->file.interpreter->torn : mixer.flaw;
}
