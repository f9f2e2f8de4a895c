/* What an OpenTelemetry SDK says of its process, in a mapping that OTEP 4719 describes. */
#pragma once

#include "base/reader.h"
#include "base/text.h"
#include "base/vec.h"
#include "process/mapping.h"

/* It starts zeroed, and owns its texts. */
struct process_context {
	uint64_t runtime_address;   /* 0 until the mapping is found */
	uint64_t published_ns;	    /* 0 until it has been read */
	char *service;		    /* may be NULL */
	struct string_vec resource; /* a few further attributes: a key, its value, a key... */
	struct string_vec keys;	    /* of its threads' attributes, by number */
};

void process_context_deinit(struct process_context *context);

static inline void process_context_move(struct process_context *to, struct process_context *from)
{
	process_context_deinit(to);
	*to = *from;
	*from = (struct process_context){ 0 };
}

static inline bool is_context_path(const char *path)
{
	return text_starts_with(path, "/memfd:OTEL_CTX") ||
	       text_starts_with(path, "[anon:OTEL_CTX]") ||
	       text_starts_with(path, "[anon_shmem:OTEL_CTX]");
}

/* Adds what a ProcessContext message holds. */
void process_context_decode(struct process_context *context, struct bytes payload);
/*
 * For workers. Takes a context with at most its two numbers, and fills it in if the process has
 * published one since.
 */
bool process_context_read(struct process_context *context, struct task task);
