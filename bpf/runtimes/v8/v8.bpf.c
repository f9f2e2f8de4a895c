/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Noting which function each JavaScript frame runs. A frame points only to a closure, which the
 * garbage collector may move or free within milliseconds, so that step cannot wait for user space.
 *
 * Native code breaks the chain of frame pointers, so the stack is searched for whatever looks like
 * such a frame. A false one does no harm: user space asks only for those that its own walk finds.
 */
#include "runtimes/hooks.h"
#include "runtimes/v8/sketch.h"

enum {
	FRAME_LIMIT = 4096,
	MISSING_PAGE_LIMIT = 16,
};

static __always_inline uint64_t identify_script(struct scratch *slot, struct task_struct *other,
						uint64_t script)
{
	uint64_t *words = search_of(slot)->script_words;

	read_user(other, words, sizeof(search_of(slot)->script_words), script - V8_OBJECT_TAG);
	uint64_t source = words[V8_SCRIPT_SOURCE / sizeof(*words)];

	return v8_script_id(slot->event.header.tid, script, words[V8_SCRIPT_ID / sizeof(*words)],
			    v8_is_object(source) ? read_user_word(other, source - V8_OBJECT_TAG +
										 V8_STRING_LENGTH)
						 : 0);
}

/* No type is checked: while an object is being moved, only its type is overwritten. */
static __always_inline bool identify(struct scratch *slot, struct task_struct *other,
				     uint64_t closure)
{
	struct search *search = search_of(slot);
	const struct v8_process *layout = &search->layout;

	if (closure == search->closure)
		return true;
	search->closure = 0;
	uint64_t function =
		read_user_word(other, closure - V8_OBJECT_TAG + layout->closure_function);

	if (!v8_is_object(function) ||
	    read_user(other, search->function, V8_FUNCTION_BYTES, function - V8_OBJECT_TAG))
		return false;
	uint64_t script = function_word(search, layout->function_script);

	if (!v8_is_object(script))
		return false;
	if (script != search->script)
		search->script_id = identify_script(slot, other, script);
	search->script = script;
	search->closure = closure;
	search->frame = (struct v8_frame){
		function, v8_function_id(search->script_id,
					 function_word(search, layout->function_number) >> 32,
					 function_word(search, layout->function_name))
	};
	return true;
}

static __always_inline long note_frame(struct copier *copier, bool is_other, uint32_t index)
{
	struct scratch *slot = copier->scratch;
	struct search *search = search_of(slot);
	const struct closure_slot *found = &search->found[index % PAGE_WORDS];
	struct block *block = next_block(slot);

	if (!block || !search->frames_left || (is_other && !copier->other_task))
		return 1;
	if (!v8_is_object(found->closure) ||
	    !identify(slot, is_other ? copier->other_task : NULL, found->closure))
		return 0;
	search->frames_left--;
	*(struct v8_frame *)(block + 1) = search->frame;
	close_block(slot, block, BLOCK_RUNTIME, found->frame,
		    !is_other && is_first_sample(slot) && v8_draw_sketch(slot->index)
			    ? sizeof(struct v8_sketch)
			    : sizeof(struct v8_frame));
	return 0;
}

static long note_own_frame(uint32_t index, struct copier *copier)
{
	return note_frame(copier, false, index);
}

static long note_other_frame(uint32_t index, struct copier *copier)
{
	return note_frame(copier, true, index);
}

static __always_inline void note_found(struct copier *copier, bool is_other)
{
	bpf_loop(search_of(copier->scratch)->found_count,
		 is_other ? note_other_frame : note_own_frame, copier, 0);
}

/* A global function, so that the verifier follows its loop only once. */
__noinline int v8_search_page(uint32_t slot_index)
{
	struct scratch *slot = scratch_at(slot_index);

	if (!slot)
		return 0;
	struct search *search = search_of(slot);
	volatile uint32_t *count = &search->found_count;
	uint64_t page = search->page, reach = search->top - page;

	*count = 0;
#pragma clang loop unroll_count(4)
	for (uint64_t i = 0; i < PAGE_WORDS; i++) {
		const uint64_t *slots = &search->words[i];

		if (slots[SLOTS_BELOW] - page >= reach || !(slots[0] & slots[1] & V8_OBJECT_TAG))
			continue;
		uint64_t frame = page + i * sizeof(uint64_t);

		if (frame + V8_FRAME_CLOSURE >= search->stack_pointer)
			search->found[(*count)++ % PAGE_WORDS] =
				(struct closure_slot){ frame, slots[0] };
	}
	return 0;
}

static __always_inline long take_page(struct copier *copier, bool is_other)
{
	struct scratch *slot = copier->scratch;
	struct search *search = search_of(slot);

	if (search->page >= search->top || !search->frames_left ||
	    (is_other && !copier->other_task))
		return 1;
	search->words[0] = search->words[PAGE_WORDS];
	search->words[1] = search->words[PAGE_WORDS + 1];
	bool is_missing = read_user(is_other ? copier->other_task : NULL,
				    search->words + SLOTS_BELOW, PAGE_BYTES, search->page);

	if (!is_missing) {
		v8_search_page(slot->index);
		note_found(copier, is_other);
	}
	search->page += PAGE_BYTES;
	return is_missing && !search->misses_left--;
}

static long take_own_page(uint32_t index, struct copier *copier)
{
	return take_page(copier, false);
}

static long take_other_page(uint32_t index, struct copier *copier)
{
	return take_page(copier, true);
}

struct moment {
	uint64_t sp;
	uint64_t closure;    /* of the function that is being entered, if one is */
	uint64_t left_frame; /* a frame that has just been left is still there, below the stack */
	bool is_interrupted; /* and not in a system call */
};

static __always_inline struct moment moment_of(struct task_struct *task)
{
	const struct pt_regs___x86 *x86 = (void *)bpf_task_pt_regs(task);
	const struct pt_regs___arm64 *arm64 = (const void *)x86;

	if (is_x86())
		return (struct moment){ x86->sp, x86->di, x86->sp - 8, (int64_t)x86->orig_ax < 0 };
	return (struct moment){ arm64->sp, arm64->regs[1], arm64->sp - 16, arm64->syscallno < 0 };
}

static __always_inline void capture_frames(struct scratch *slot, struct task_struct *task,
					   struct task_state *state, bool is_other)
{
	struct copier copier = { slot, is_other ? task : NULL };
	struct search *search = search_of(slot);

	struct moment moment = moment_of(task);
	uint64_t sp = moment.sp;

	search->layout = *(const struct v8_process *)state->runtime.process.facts;
	search->stack_pointer = sp;
	search->page = sp - sp % PAGE_BYTES;
	search->top = stack_top(task, sp) ?: sp + UNKNOWN_STACK_BYTES;
	search->frames_left = FRAME_LIMIT;
	search->misses_left = MISSING_PAGE_LIMIT;
	search->closure = search->script = 0;
	if (moment.is_interrupted) {
		search->found[0] = (struct closure_slot){ 0, moment.closure };
		search->found[1] = (struct closure_slot){
			0, read_user_word(copier.other_task, moment.left_frame + V8_FRAME_CLOSURE)
		};
		search->found_count = 2;
		note_found(&copier, is_other);
	}
	bpf_loop(settings.block_limit_bytes / PAGE_BYTES + 1,
		 is_other ? take_other_page : take_own_page, &copier, 0);
}
