/* HotSpot's code cache: the blob that holds an address, and the methods that were compiled there.
 */
#pragma once

#include "runtime/hotspot/methods.h"

enum blob_kind {
	BLOB_COMPILED,
	BLOB_NATIVE_WRAPPER,
	BLOB_INTERPRETER,
	BLOB_SAFEPOINT, /* its caller did not call it, but was stopped at a poll */
	BLOB_FRAMELESS, /* it only passes a call on */
	BLOB_STUB,
};

/* Addresses are runtime addresses. */
struct blob {
	uint64_t start, end;
	uint64_t identity; /* tells apart the blobs that have been at one address */
	enum blob_kind kind;
	uint32_t frame_bytes;
	uint64_t code, framed; /* where its instructions begin, and where its prologue ends */
	int64_t since_ns, checked_ns;
	bool replaces_another; /* that had run shortly before `since_ns` */
	bool is_discarded;
	struct place *place; /* of the whole; NULL if its method is unreadable */

	enum jvm_tier tier; /* the rest is only for methods */
	uint64_t stubs, deopt_handlers[2];
	int32_t original_pc_offset;
	uint64_t pcs, pcs_end, scopes, metadata;
};

/* An address in a blob, with the methods that are running there. */
struct code_site {
	uint64_t key;
	struct blob *blob;
	uint32_t first, count; /* in `site_places`, innermost first; none if they are not known */
	bool is_exact;	       /* the compiler described this very address */
	bool follows_call;     /* only set for a return into a method that is not exact */
};

/* False if the JVM has no code cache yet. */
bool code_find_heaps(struct jvm *jvm);
/* Forgets every blob and site. */
void code_clear(struct jvm *jvm);

static inline bool is_in_interpreter(const struct jvm *jvm, uint64_t pc)
{
	return pc >= jvm->interpreter_start && pc < jvm->interpreter_end;
}

/* NULL outside the code cache. */
const struct code_heap *code_heap_at(const struct jvm *jvm, uint64_t pc);
/* As it was at some time after the sample, unless the process is gone; or NULL. */
struct blob *code_blob_at(struct jvm *jvm, const struct arch *arch, uint64_t pc);
/* Its blob is NULL if there is none. */
struct code_site code_site_at(struct jvm *jvm, const struct arch *arch, uint64_t pc,
			      bool is_return);
