/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Appending PHP frames to the stack event of a process's first thread, which runs all scripts. */
#include "runtimes/hooks.h"
#include "runtimes/interpreter/walk.h"
#include "runtimes/php/function.h"

static __always_inline enum walk_task begin(struct walk *walk)
{
	const struct php_facts *facts = facts_of(walk);
	struct php_walk *php = php_of(walk);

	php->delegation.outermost = 0;
#pragma unroll
	for (uint32_t part = 0; part < PHP_PART_COUNT; part++)
		php->strings[part].hashed_address = 0;
	return want(walk, PHP_AT_REQUEST_TIME,
		    walk->process.bias + facts->sapi_globals + facts->layout.sapi_request_time,
		    sizeof(uint64_t));
}

/* A request's time is 0 until something has asked for it. */
static __always_inline enum walk_task take_request_time(struct walk *walk, uint64_t time)
{
	const struct php_facts *facts = facts_of(walk);

	php_of(walk)->epoch = time ? mix(walk->salt, time) : 0;
	return want(walk, PHP_AT_FRAME_LINK,
		    walk->process.bias + facts->executor_globals + facts->layout.executor_frame,
		    sizeof(uint64_t));
}

static __always_inline enum walk_task want_generator(struct walk *walk, uint64_t generator)
{
	return want(walk, PHP_AT_GENERATOR, generator,
		    facts_of(walk)->layout.generator_placeholder);
}

static __always_inline enum walk_task want_next_frame(struct walk *walk)
{
	struct php_walk *php = php_of(walk);
	struct php_delegation *delegation = &php->delegation;

	if (delegation->outermost && delegation->shown != delegation->outermost) {
		delegation->outer_frame = 0;
		return want_generator(walk, delegation->outermost);
	}
	delegation->outermost = 0;
	return php->next_frame ? want(walk, PHP_AT_FRAME, php->next_frame, PHP_FRAME_BYTES)
			       : WALK_STOP;
}

/* The links lead inwards, so each pass finds the generator just outside the one shown last. */
static __always_inline enum walk_task take_generator(struct walk *walk, const uint8_t *generator)
{
	const struct php_layout *layout = &facts_of(walk)->layout;
	struct php_delegation *delegation = &php_of(walk)->delegation;
	uint64_t inner = FIELD(uint64_t, generator, layout->generator_parent);

	if (inner && walk->memory.wanted_address != delegation->shown) {
		delegation->outer = walk->memory.wanted_address;
		delegation->outer_frame = FIELD(uint64_t, generator, layout->generator_frame);
		return want_generator(walk, inner);
	}
	if (!delegation->outer_frame)
		return tear(walk);
	delegation->shown = delegation->outer;
	return want(walk, PHP_AT_FRAME, delegation->outer_frame, PHP_FRAME_BYTES);
}

/* The generators that delegate to the last frame are shown in its call of the loop. */
static __always_inline void reopen_run(struct walk *walk)
{
	struct scratch *slot = slot_of(walk);
	uint64_t last = slot->event.block_bytes - sizeof(struct interpreted_frame);

	PIN(last);
	if (!walk->frame_count || last >= settings.block_limit_bytes)
		return;
	PIN(last); /* or the sum may be formed before the check */
	((struct interpreted_frame *)(slot->blocks + last))->flags = 0;
}

/* It lies in a generator and stands for a delegation, or is a filler on the native stack. */
static __always_inline enum walk_task take_empty_frame(struct walk *walk, const uint8_t *frame)
{
	struct php_walk *php = php_of(walk);
	uint64_t address = walk->memory.wanted_address;
	uint64_t generator = FIELD(uint64_t, frame, PHP_FRAME_THIS);

	if (address - generator == facts_of(walk)->layout.generator_placeholder) {
		php->delegation = (struct php_delegation){ generator };
		reopen_run(walk);
	} else if (!php->next_frame && address - php->stack_pointer > THREAD_STACK_REACH_BYTES) {
		return tear(walk);
	}
	php->shown.flags = INTERPRETED_IS_NATIVE;
	return WALK_APPEND;
}

static __always_inline enum walk_task take_frame(struct walk *walk, const uint8_t *frame)
{
	struct php_walk *php = php_of(walk);
	uint64_t function = FIELD(uint64_t, frame, PHP_FRAME_FUNCTION);

	php->shown = (struct interpreted_frame){ 0 };
	if (!php->delegation.outermost) {
		php->next_frame = FIELD(uint64_t, frame, PHP_FRAME_PREVIOUS);
		if (FIELD(uint32_t, frame, PHP_FRAME_CALL_INFO) & PHP_CALL_TOP)
			php->shown.flags = INTERPRETED_ENDS_RUN;
	} else if (php->delegation.shown == php->delegation.outermost) {
		php->shown.flags = INTERPRETED_ENDS_RUN;
	}
	if (!function)
		return take_empty_frame(walk, frame);
	php->instruction = FIELD(uint64_t, frame, PHP_FRAME_INSTRUCTION);
	php->site_key = site_key(walk->frame_count ? php->epoch : 0, function, php->instruction);
	if (!recall_site(php->site_key, &php->shown))
		return want(walk, PHP_AT_FUNCTION, function,
			    facts_of(walk)->layout.function_line + sizeof(uint32_t));
	if (php->shown.position == PHP_NO_SCRIPT)
		php->shown.flags = INTERPRETED_IS_NATIVE;
	return WALK_APPEND;
}

static __always_inline enum walk_task take_object(struct walk *walk)
{
	struct php_walk *php = php_of(walk);
	const uint8_t *object = fetched_object(walk);

	if (walk->stage == PHP_AT_FRAME)
		return take_frame(walk, object);
	switch (walk->stage) {
	case PHP_AT_REQUEST_TIME:
		return take_request_time(walk, FIELD(uint64_t, object, 0));
	case PHP_AT_FRAME_LINK:
		php->next_frame = FIELD(uint64_t, object, 0);
		return want_next_frame(walk);
	case PHP_AT_GENERATOR:
		return take_generator(walk, object);
	case PHP_AT_FUNCTION:
		return take_function(walk, object);
	case PHP_AT_INSTRUCTION:
		php->shown.position = FIELD(uint32_t, object, 0);
		return find_class(walk);
	case PHP_AT_CLASS:
		php->strings[PHP_PART_CLASS].runtime_address = FIELD(uint64_t, object, 0);
		return FIELD(uint64_t, object, 0) ? WALK_SEARCH : tear(walk);
	case PHP_AT_STRING:
		return take_string(walk, object);
	case PHP_AT_PART:
		end_part(walk);
		return WALK_DESCRIBE;
	default:
		return begin(walk);
	}
}

static __always_inline enum walk_task take_step(struct walk *walk)
{
	struct php_walk *php = php_of(walk);
	enum walk_task task = take_object(walk);

	if (task == WALK_SEARCH)
		task = find_string(walk);
	if (task == WALK_SHOW) {
		remember_site(php->site_key, &php->shown);
		begin_description(walk);
		task = is_described(php->shown.function_id) ? WALK_APPEND : WALK_DESCRIBE;
	}
	if (task == WALK_DESCRIBE)
		task = describe(walk);
	if (task == WALK_APPEND)
		task = append_frame(walk, php->shown, 0) ? want_next_frame(walk) : WALK_STOP;
	return task;
}

static __always_inline void capture_frames(struct scratch *slot, struct task_struct *task,
					   struct task_state *state, bool is_other)
{
	struct php_walk *php = php_of(walk_of(slot));

	if (task->pid != task->tgid)
		return;
	php->stack_pointer = USER_REGISTER(task, sp, sp);
	php->instruction_register = USER_REGISTER(task, r15, regs[28]);
	run_walk(slot, task, state, is_other);
}
