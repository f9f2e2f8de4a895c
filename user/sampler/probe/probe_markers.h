/*
 * Markers from the hits of probes. An interval needs both of its ends, with no loss between them:
 * an end alone is dropped, and a beginning alone becomes an instant. Neither ever invents time.
 */
#pragma once

#include "collect/state.h"

void probe_markers_init(struct collector *collector);
void probe_markers_deinit(struct collector *collector);
void probe_markers_hit(struct collector *collector, struct thread *thread,
		       const struct stack_event *event);
/* Marks the intervals that began in the open chunk and are still open, as it closes. */
void probe_markers_flush(struct collector *collector);
