/*
 * Reading the BPF ring buffer in place. libbpf's reader cannot stop at a chosen position, which
 * putting its records in order with those of other rings needs.
 */
#pragma once

#include "base/error.h"
#include "process/records.h"

struct ring {
	size_t size_bytes, page_bytes;
	uint64_t *consumer;
	const uint64_t *producer;
};

struct error *ring_init(struct ring *ring, int map_fd, size_t size_bytes);
void ring_deinit(struct ring *ring);
/* The position after the last record begun so far. */
uint64_t ring_end(const struct ring *ring);
/* Hands on the records before `end`. False if it met one that is still being written. */
bool ring_consume(struct ring *ring, uint64_t end, event_handler *handle, void *context);
