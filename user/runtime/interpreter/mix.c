#include "runtime/interpreter/mix.h"

struct mixer {
	struct function_cache *functions;
	struct profile *profile;
	const struct interpreted_stack *stack;
	struct unwind_result native;
	size_t native_done, blocks_done;
	struct mixed_frame_vec *mixed;
	const char *flaw;
	bool has_left_stack;	/* all its native frames are done, and another fiber's follow */
	bool is_position_stale; /* of the next frame */
};

static void take_native(struct mixer *mixer, size_t until)
{
	for (; mixer->native_done < until; mixer->native_done++)
		vec_push(mixer->mixed,
			 (struct mixed_frame){ &mixer->native.frames[mixer->native_done] });
}

static void take_interpreted(struct mixer *mixer, size_t until)
{
	for (; mixer->blocks_done < until; mixer->blocks_done++) {
		struct interpreted_frame frame = mixer->stack->blocks[mixer->blocks_done].frame;

		if (mixer->is_position_stale)
			frame.position = 0;
		mixer->is_position_stale = false;
		if (!frame.function_id)
			continue;
		uint32_t row = function_cache_frame(mixer->functions, mixer->profile,
						    mixer->stack->process, &frame);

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

static bool is_generated(const struct unwind_frame *frame)
{
	return frame->region && frame->region->is_generated;
}

static bool is_in(const struct mixer *mixer, size_t index, struct relative_range range)
{
	return index < mixer->native.frame_count &&
	       range_holds(range, mixer->native.frames[index].runtime_address -
					  mixer->stack->process->bias);
}

static bool is_in_any(const struct mixer *mixer, size_t index, const struct relative_range *ranges)
{
	for (size_t i = 0; i < INTERPRETER_LOOP_LIMIT && ranges[i].end; i++)
		if (is_in(mixer, index, ranges[i]))
			return true;
	return false;
}

/* Generated code that runs in the loop's frame stands for it, unless called by more such code. */
static bool is_in_loop(const struct mixer *mixer, size_t index)
{
	const struct interpreter_file *file = &mixer->stack->process->file;
	const struct unwind_frame *frame = &mixer->native.frames[index];

	if (is_in_any(mixer, index, file->loops))
		return true;
	return file->file.lent_frame && is_generated(frame) && frame->region->is_shared &&
	       (index + 1 == mixer->native.frame_count || !is_generated(frame + 1));
}

/* For a run without a mark. */
static size_t find_loop(const struct mixer *mixer)
{
	size_t i = mixer->native_done;

	while (i < mixer->native.frame_count && !is_in_loop(mixer, i))
		i++;
	return i;
}

/*
 * A call of the loop that is being entered or left has no frames yet, or no more; and a run may be
 * linked just before its call. Without marks, only the numbers of calls and of runs can tell. This
 * passes whichever has no partner, and returns false if the numbers make no sense.
 */
static bool pair_runs_with_calls(struct mixer *mixer)
{
	const struct interpreted_stack *stack = mixer->stack;
	const struct interpreter_file *file = &stack->process->file;
	bool is_exact = file->interpreter->counts_runs && mixer->native.stop == UNWIND_ROOT;
	size_t runs = 0, calls = 0, first_run_end = 0;

	if (is_in(mixer, 0, file->stack_switch) || is_in(mixer, 1, file->stack_switch))
		return false;
	if (!is_exact && !(mixer->native.frame_count && is_in_loop(mixer, 0)))
		return true;
	for (size_t i = 0; i < stack->block_count; i++) {
		uint32_t flags = stack->blocks[i].frame.flags;

		if (stack->blocks[i].block.runtime_address || flags >= INTERPRETED_TORN)
			return !is_exact || !(flags & INTERPRETED_TORN);
		if (flags & INTERPRETED_ENDS_STACK)
			break;
		if (flags & INTERPRETED_ENDS_RUN && !runs++)
			first_run_end = i + 1;
	}
	for (size_t i = 0; i < mixer->native.frame_count; i++)
		calls += is_in_loop(mixer, i);
	if (calls == runs + 1)
		take_native(mixer, find_loop(mixer) + 1);
	else if (is_exact && runs == calls + 1)
		mixer->blocks_done = first_run_end;
	else if (is_exact && runs != calls)
		return false;
	return true;
}

/*
 * The innermost of the native frames that are part of the same call of the loop as `holder`. That
 * call may enter compiled scripts through helpers; other generated code is a library's.
 */
static size_t find_inner_end(const struct mixer *mixer, size_t holder)
{
	const struct interpreter_file *file = &mixer->stack->process->file;
	const struct unwind_frame *frames = mixer->native.frames;
	size_t end = holder;

	if (holder > mixer->native_done && is_in(mixer, holder - 1, file->inner_loop))
		end--;
	for (size_t i = end; file->interpreter->has_compiler && i-- > mixer->native_done;) {
		if (is_generated(&frames[i]) &&
		    frames[i].region->is_shared == !!file->file.lent_frame)
			end = i;
		else if (frames[i].region != frames[holder].region)
			break;
	}
	return end;
}

/* The frames of one call of the loop. False if there is no place for them. */
static bool place_run(struct mixer *mixer, size_t until)
{
	uint64_t mark = mixer->stack->blocks[until - 1].block.runtime_address;
	size_t holder = mark ? find_holder(mixer, mark) : find_loop(mixer);

	if (holder < mixer->native.frame_count) {
		size_t inner = find_inner_end(mixer, holder);

		take_native(mixer, inner);
		mixer->native_done = holder + 1;
		while (is_in_any(mixer, mixer->native_done, mixer->stack->process->file.entries) &&
		       !is_in_loop(mixer, mixer->native_done))
			mixer->native_done++;
		mixer->is_position_stale = is_generated(&mixer->native.frames[inner]) &&
					   mixer->stack->process->file.interpreter->has_compiler &&
					   !mixer->blocks_done;
	} else if (mixer->native.stop == UNWIND_ROOT && !mixer->has_left_stack) {
		return false;
	} else {
		/* Where the native stack ends early, the frames beyond its end are still true. */
		take_native(mixer, holder);
	}
	take_interpreted(mixer, until);
	return true;
}

/* Returns why some frames have no place, or NULL. C functions outside every run need none. */
static const char *place_runs(struct mixer *mixer)
{
	const struct interpreted_stack *stack = mixer->stack;
	const char *torn = stack->process->file.interpreter->torn;
	bool is_open = false;

	if (stack->block_count && !pair_runs_with_calls(mixer))
		return torn;
	for (size_t i = mixer->blocks_done; i < stack->block_count; i++) {
		const struct interpreted_frame *frame = &stack->blocks[i].frame;

		if (frame->flags & INTERPRETED_TORN)
			return torn;
		if (frame->flags & INTERPRETED_TOO_DEEP)
			return place_run(mixer, i + 1) ? unwind_stop_text(UNWIND_TOO_DEEP) : torn;
		if (frame->flags & INTERPRETED_ENDS_STACK) {
			take_native(mixer, mixer->native.frame_count);
			mixer->has_left_stack = true;
			mixer->blocks_done = i + 1;
		}
		is_open = !(frame->flags & INTERPRETED_ENDS_RUN) &&
			  (is_open || !(frame->flags & INTERPRETED_IS_NATIVE));
		if (frame->flags & INTERPRETED_ENDS_RUN && !place_run(mixer, i + 1))
			return torn;
	}
	return is_open ? torn : NULL;
}

const char *interpreted_stack_mix(struct function_cache *functions, struct profile *profile,
				  const struct interpreted_stack *stack,
				  struct unwind_result native, struct mixed_frame_vec *mixed)
{
	struct mixer mixer = { functions, profile, stack, native, .mixed = mixed };

	mixed->count = 0;
	const char *flaw = place_runs(&mixer);

	if (flaw == unwind_stop_text(UNWIND_TOO_DEEP))
		return flaw;
	take_native(&mixer, native.frame_count);
	return native.stop != UNWIND_ROOT ? unwind_stop_text(native.stop) : flaw ?: mixer.flaw;
}
