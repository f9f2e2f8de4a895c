/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Finding the name of a new program's service in its environment. Later, the process may be gone or
 * have written its title there; and this way no other variable leaves the kernel.
 */
#pragma once

#include "core/send.h"

enum {
	ENVIRONMENT_STEP_LIMIT = 4096
};

struct environment_search {
	struct text_event *event;
	uint64_t next, end;
	uint64_t is_within; /* a variable that was too long for one step */
};

static __always_inline bool is_service_variable(const char *text)
{
	_Static_assert(sizeof(SERVICE_VARIABLE) - 1 == 18, "it is compared in three parts");
	return *(const uint64_t *)text == *(const uint64_t *)SERVICE_VARIABLE &&
	       *(const uint64_t *)(text + 8) == *(const uint64_t *)&SERVICE_VARIABLE[8] &&
	       *(const uint16_t *)(text + 16) == *(const uint16_t *)&SERVICE_VARIABLE[16];
}

static long search_variable(uint32_t index, struct environment_search *search)
{
	struct text_event *event = search->event;
	long size = search->next < search->end
			    ? bpf_probe_read_user_str(event->text, EVENT_TEXT_BYTES,
						      (void *)search->next)
			    : 0;

	if (size <= 0)
		return 1;
	if (!search->is_within && is_service_variable(event->text)) {
		event->header.kind = EVENT_SERVICE;
		return 1;
	}
	search->is_within = size == EVENT_TEXT_BYTES;
	search->next += size - search->is_within;
	return 0;
}

/* Takes the current task's EVENT_COMMAND, which has been sent. */
static __always_inline void send_service(struct task_struct *task, struct text_event *event)
{
	struct environment_search search = { event, task->mm->env_start, task->mm->env_end };

	bpf_loop(ENVIRONMENT_STEP_LIMIT, search_variable, &search, 0);
	if (event->header.kind != EVENT_SERVICE)
		return;
	uint64_t size = bpf_probe_read_user_str(event->text, ATTRIBUTE_VALUE_BYTES + 1,
						(void *)search.next + sizeof(SERVICE_VARIABLE) - 1);

	PIN(size);
	if (size <= ATTRIBUTE_VALUE_BYTES + 1)
		send_or_count(&event->header, offsetof(struct text_event, text) + size, false);
}
