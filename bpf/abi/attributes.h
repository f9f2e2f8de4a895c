/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Where a process keeps its threads' attributes, and the form in which a stack brings them. */
#pragma once

#include <stdint.h>

enum attribute_form {
	FORM_NONE,
	FORM_GO_MAP,	     /* a goroutine's pprof labels, up to Go 1.23 */
	FORM_GO_LIST,	     /* and since */
	FORM_SCOPES,	     /* those of plumbline/marker.h */
	FORM_THREAD_CONTEXT, /* OpenTelemetry's */
};

/* How a thread-local variable is found. All but the first go by a slot that the loader fills. */
enum tls_access {
	TLS_FIXED,	/* at `offset` from the thread pointer */
	TLS_OFFSET,	/* the slot adds to that */
	TLS_MODULE,	/* the slot has a module's number, and a place in its block */
	TLS_DESCRIPTOR, /* its second word is the former, or points to the latter */
};

struct attribute_source {
	uint64_t slot_address;
	int32_t offset; /* for Go, within a `g` */
	uint8_t form, access;
	uint8_t is_musl;
	uint8_t padding;
};

enum {
	ATTRIBUTE_SOURCE_LIMIT = 4,
	ATTRIBUTE_PROCESS_LIMIT = 4096,
	/* Of one source in one sample. Longer texts are cut. */
	ATTRIBUTE_PAIR_LIMIT = 16,
	ATTRIBUTE_KEY_BYTES = 63,
	ATTRIBUTE_VALUE_BYTES = 255,
	THREAD_CONTEXT_DATA_BYTES = 612, /* for a record of the 640 bytes that are recommended */
};

/* The first with no form is the end. */
struct attribute_sources {
	struct attribute_source items[ATTRIBUTE_SOURCE_LIMIT];
};

/*
 * A BLOCK_ATTRIBUTES is a series of these, unaligned, each followed by its key and its value, and
 * then zeros. A text ends at a NUL if it has one. The block's address is not 0 if some are missing.
 */
struct attribute_entry {
	uint16_t key_bytes; /* 0 if the value is a struct thread_context, with its data */
	uint16_t value_bytes;
};

/* The head of a record as OTEP 4947 lays it out. Pairs follow: a key's number, a length, a text. */
struct thread_context {
	uint8_t trace_id[16], span_id[8];
	uint8_t is_valid, trace_flags;
	uint16_t data_bytes;
};

/* The first word of marker.h's thread-local variable, by which it is found in a file. */
#define ATTRIBUTE_SCOPES_TAG 0x31747461626d6c70ULL
