/*
 * Reading a BPF ring buffer in place. libbpf's reader can neither look at a record and leave it,
 * nor hold several at once, which merging rings into batches needs.
 */
#pragma once

#include "base/error.h"
#include "process/records.h"

struct ring {
	size_t size_bytes, page_bytes;
	uint64_t *consumer;
	const uint64_t *producer;
	uint64_t position, end; /* after the last record taken, and the last known of */
	struct record next;
};

struct error *ring_init(struct ring *ring, int map_fd, size_t size_bytes);
void ring_deinit(struct ring *ring);
/* Sets `next`, whose event is NULL if there is none. False if it is still being written. */
bool ring_peek(struct ring *ring);
/* Takes `next`, which stays in place until ring_release(). */
struct record ring_take(struct ring *ring);
size_t ring_taken_bytes(const struct ring *ring);
/* Gives the room of the records taken back to the kernel. */
void ring_release(struct ring *ring);
