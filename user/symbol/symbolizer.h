/*
 * Names for addresses. A symbolizer belongs to one thread at a time. Damage in a file costs only
 * that file's detail, with one warning, so nothing here returns an error.
 */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/table.h"
#include "object/object.h"

enum symbol_detail {
	SYMBOL_DETAIL_ADDRESSES,
	SYMBOL_DETAIL_FUNCTIONS,
	SYMBOL_DETAIL_LINES, /* inline frames, files and lines */
};

struct symbolizer_options {
	enum symbol_detail detail;
	const struct string_vec *directories; /* searched for debug files; may be NULL */
	bool use_debuginfod;
	int64_t debuginfod_timeout_ns;
	/* Once this is not zero, the remaining addresses get only what is quick. May be NULL. */
	const volatile sig_atomic_t *hurry;
};

/* All frames of one function have the same `function` and `file`, so the pair identifies it. */
struct source_frame {
	const char *function; /* demangled and qualified; never NULL */
	const char *file;     /* where the function is defined, or NULL */
	uint32_t line; /* in `file`: the instruction's, or in an outer frame the call's; or 0 */
	uint32_t column;
	uint32_t function_line; /* where the function is declared; 0 if unknown */
	/* In place of `line`, for code that came from another file, as by #include or #line. */
	uint32_t other_line;
	const char *other_file;
};

/* What is known of one address. */
struct symbol_info {
	/* The machine-level function: a symbol or `fun_<start>`. NULL if it has no known bounds. */
	const char *symbol;
	uint64_t symbol_relative_address;
	uint64_t symbol_size_bytes;	   /* 0 if unknown */
	bool is_named;			   /* false for `fun_<start>` and `0x<address>` */
	const struct source_frame *frames; /* outermost first, then those inlined; at least one */
	size_t frame_count;
	const char *callee; /* the function that a call ending here names; NULL if unknown */
	/*
	 * If a linker folded functions into this one: their names, else NULL. The first frame's
	 * name then shows the doubt, and the rest of the frames' detail is that of
	 * `described_twin`.
	 */
	const struct string_table *twins;
	const char *described_twin;
};

/* Receives the result for addresses[index]. `info` and its strings last only for the call. */
typedef void symbol_visitor(void *context, size_t index, const struct symbol_info *info);

struct symbolizer;

/* The options' pointers must outlive the symbolizer. */
struct symbolizer *symbolizer_create(const struct symbolizer_options *options);
void symbolizer_destroy(struct symbolizer *symbolizer);
DEFINE_CLEANUP(struct symbolizer *, symbolizer_destroy)

/*
 * Visits each of `count` ascending relative addresses once, in order, and keeps nothing of the
 * object afterwards. Returns the path of the separate debug file used, for the caller to free, or
 * NULL.
 */
char *symbolizer_resolve(struct symbolizer *symbolizer, struct object *object,
			 const uint64_t *addresses, size_t count, symbol_visitor *visit,
			 void *context);

/*
 * The build with this id, in hexadecimal: the file at `path` if it still is that, or else a debug
 * file. A reference for the caller, or NULL.
 */
struct object *symbolizer_find_build(struct symbolizer *symbolizer, const char *path,
				     const char *code_id);

#define KERNEL_BPF_NAME "[bpf]"
#define KERNEL_UNKNOWN_NAME "[unknown kernel code]"

/* The kernel proper, one of its modules, or its BPF programs. */
struct kernel_image {
	const char *name;	       /* "[kernel.kallsyms]", "[ext4]", or one of the above */
	uint64_t base_runtime_address; /* relative addresses count from here, and stay below 2^31 */
	struct build_id build_id;
};

typedef void kernel_symbol_visitor(void *context, size_t index, const struct kernel_image *image,
				   const struct symbol_info *info);

/*
 * The same for ascending runtime addresses in the running kernel. It needs the capabilities that
 * recording does, and CAP_SYSLOG. `image`, too, lasts only for the call.
 */
void symbolizer_resolve_kernel(struct symbolizer *symbolizer, const uint64_t *addresses,
			       size_t count, kernel_symbol_visitor *visit, void *context);
