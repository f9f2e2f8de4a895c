/*
 * The stack walk: from registers, copied stack bytes and an address space to frames, and the reason
 * why it stopped. It guesses no frame.
 *
 * An unwinder belongs to one thread, and shares a cache of rules with its siblings. One that does
 * not *derive* rules never reads a file, and gives up with UNWIND_PUT_OFF where the cache fails it.
 */
#pragma once

#include "abi/goroutine.h"
#include "arch.h"
#include "object/object.h"

/* Why a walk ended. */
enum unwind_stop {
	UNWIND_ROOT,	/* the stack is complete */
	UNWIND_NO_RULE, /* no table covers the code, and analysis proved nothing */
	UNWIND_BAD_TABLE,
	UNWIND_UNREADABLE_FILE,
	UNWIND_UNMAPPED_CODE,
	UNWIND_STACK_CUT,     /* the walk needs bytes beyond those copied */
	UNWIND_UNKNOWN_STACK, /* the same, but no larger limit on the copy would have helped */
	UNWIND_ABSENT_PAGE,
	UNWIND_LOST_REGISTER,
	UNWIND_BAD_RETURN_ADDRESS,
	UNWIND_NO_PROGRESS,
	UNWIND_TOO_DEEP,
	UNWIND_PUT_OFF,	      /* the frames mean nothing: walk again, where waiting is allowed */
	UNWIND_MAPPINGS_LOST, /* never from a walk: the address space at the time is in doubt */
	UNWIND_NOT_CAPTURED,  /* never from a walk: the kernel sent no stack */
	UNWIND_STOP_COUNT,
};

/* The REASON of `[incomplete stack: REASON]`. */
const char *unwind_stop_text(enum unwind_stop stop);

enum {
	STACK_SEGMENT_LIMIT = 128
};

/* A run of copied stack bytes. Absent pages fall between two runs. */
struct stack_segment {
	uint64_t runtime_address;
	struct bytes bytes;
};

/* One executable mapping. */
struct code_region {
	uint64_t start, end;   /* runtime addresses */
	uint64_t bias;	       /* runtime address minus relative address */
	struct object *object; /* NULL for generated code, and for a file that cannot be read */
	bool is_generated;     /* anonymous memory, as JIT compilers use */
	bool is_shared;	       /* anonymous memory that forked children share */
	uint32_t module;       /* the owner's number for the file; the walk only passes it on */
};

/* The rule that a JIT compiler gave for its code. `code` is what was there, if that is known. */
typedef bool generated_rule_finder(void *context, uint64_t runtime_address, struct bytes code,
				   struct rule *rule);

enum generated_step {
	GENERATED_UNKNOWN, /* the walk's own means are tried */
	GENERATED_CALLED,  /* the caller's pc is a return address */
	GENERATED_INTERRUPTED,
	GENERATED_FAILED, /* the walk ends, for the machine's `failure` */
};

struct frame_registers;
struct machine;

/*
 * A runtime's own way out of a frame of generated code. In `caller`, the stepper sets the pc, the
 * stack pointer, which registers are known, and their values.
 */
typedef enum generated_step generated_stepper(void *context, struct machine *machine,
					      bool is_return, struct frame_registers *caller);

/* Whether a runtime vouches that the frame pointer leads to a frame's record in this code. */
typedef bool chain_checker(void *context, const struct code_region *region,
			   uint64_t runtime_address);

/* Up to a page of the process's memory as it is now, which may not be as it was; or none. */
typedef struct bytes memory_page_reader(void *context, uint64_t runtime_address);

struct unwind_input {
	const struct registers *registers;
	struct stack_segment segments[STACK_SEGMENT_LIMIT];
	size_t segment_count;
	const struct goroutine *goroutine; /* NULL unless the thread is a Go program's */
	struct bytes next_code;		   /* the bytes at the first pc; may be empty */
	uint64_t return_trampoline;	   /* what uprobes put in place of return addresses, or 0 */
	struct bytes hidden_returns;	   /* each a struct hidden_return */
	const struct code_region *regions; /* sorted and disjoint */
	size_t region_count;
	/* Each may be NULL, and may call unwinder_put_off(). */
	generated_stepper *step_generated;
	generated_rule_finder *find_generated_rule;
	chain_checker *keeps_chain;
	memory_page_reader *read_memory; /* to the end of the page; valid until the walk ends */
	void *context;
	uint64_t program,
		time_ns; /* a number that only this process has, until it execs; and when */
	uint64_t initial_stack_pointer;	 /* where the process began: mm->start_stack */
	uint64_t lent_frame;		 /* see `struct runtime_file`; a runtime address, or 0 */
	uint64_t pointer_signature_mask; /* the bits that sign a return address on aarch64, or 0 */
	uint8_t vector_granules;	 /* the length of SVE's vectors in words, or 0 */
	bool is_whole;			 /* the copy did not reach its limit */
	bool is_32_bit;
	bool after_int3;     /* the byte before the pc may be a uprobe's */
	bool in_system_call; /* the pc follows a system call instruction */
};

struct unwind_frame {
	/* The interrupted pc, or a return address minus one: either way, inside the instruction. */
	uint64_t runtime_address;
	uint64_t stack_pointer;
	const struct code_region *region; /* NULL only for a first frame in unmapped code */
};

struct unwind_result {
	const struct unwind_frame *frames; /* innermost first; valid until the next walk */
	size_t frame_count;
	enum unwind_stop stop;
	void *notes; /* NULL from a walk: a place for what a runtime then reads about the frames */
};

struct unwinder;

struct unwinder *unwinder_create(const struct arch *arch, bool derives);
/* For another thread. Only the first one's thread may add to the family, or make it forget. */
struct unwinder *unwinder_add_sibling(struct unwinder *first, bool derives);
/* With all its siblings. */
void unwinder_destroy(struct unwinder *first);
DEFINE_CLEANUP(struct unwinder *, unwinder_destroy)
/* Frees what is kept for an object that will not be walked through again. */
void unwinder_forget(struct unwinder *first, const struct object *object);

struct unwind_result unwinder_walk(struct unwinder *unwinder, const struct unwind_input *input);
/* Makes the walk in progress end with UNWIND_PUT_OFF. */
void unwinder_put_off(struct unwinder *unwinder);
/* Whether a frame that is in a file is known to have no unwind table. */
bool unwinder_lacks_table(struct unwinder *unwinder, const struct unwind_frame *frame,
			  bool is_leaf);
