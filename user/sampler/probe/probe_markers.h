/*
 * Markers from the hits of probes. An interval needs both of its ends, with no loss between them:
 * an end alone is dropped, and a beginning alone becomes an instant. Neither ever invents time.
 */
#pragma once

#include "collect/state.h"
#include "sampler/probe/meaning.h"

struct probe_markers {
	struct collector *collector;
	struct probe_vec meanings;
	struct table intervals; /* begun, but not yet ended */
};

void probe_markers_init(struct probe_markers *markers);
void probe_markers_deinit(struct probe_markers *markers);
void probe_markers_hit(struct probe_markers *markers, struct thread *thread,
		       const struct stack_event *event);
/* Marks the intervals that began in the open chunk and are still open, as it closes. */
void probe_markers_flush(struct probe_markers *markers);
