/*
 * Sharing a batch among several threads, on a large machine. The other readers run ahead of the
 * collector's own thread, and unwind in place with the address spaces as they were when the batch
 * began. The collector takes a result only if the space is still that one. So the readers save it
 * time, and change nothing else.
 */
#pragma once

#include "collect/walker.h"

/* `count` includes the collector's own thread. NULL for fewer than two, which the rest accept. */
struct readers *readers_create(struct collector *collector, size_t count);
void readers_destroy(struct readers *readers);

/* Hands each record to collector_handle(), in order. */
void readers_handle_batch(struct readers *readers, struct collector *collector,
			  const struct record *records, size_t count);
/* The walk of the record at hand, if a reader has made it with this view. */
bool readers_result(const struct readers *readers, const struct stack_view *view,
		    struct unwind_result *result);
