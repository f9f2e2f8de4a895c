/*
 * JsonSlabs (.jslb), the Firefox Profiler's binary container: a header, a directory, and byte
 * ranges called slabs. A slab is an array of numbers or a JSON text, in which {"$s": N} stands for
 * slab N. One JSON slab is the root. Numbers are little-endian, as both our architectures are.
 */
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "codec/sink.h"

#define SLAB_PLACEHOLDER_KEY "$s"
/* V8's longest string, which a JSON file or slab has to fit into. */
#define BROWSER_MAX_JSON_BYTES ((size_t)(512 << 20) - 24)

enum slab_type {
	SLAB_I8,
	SLAB_U8,
	SLAB_I16,
	SLAB_U16,
	SLAB_I32,
	SLAB_U32,
	SLAB_F32,
	SLAB_F64,
	SLAB_I64,
	SLAB_U64,
	SLAB_JSON,
};

struct slab {
	enum slab_type type;
	struct bytes bytes;
	const char *role; /* for writing: slabs of one role are alike, and compress best together */
};

struct slab_vec VEC_OF(struct slab);

size_t slab_element_bytes(enum slab_type type);
/* The last slab is the root. */
struct error *slabs_write(const struct slab_vec *slabs, struct sink *sink);

bool slabs_recognise(struct bytes start_of_file);
/* Checks the header and the directory. The slabs borrow from `file`; the caller frees the list. */
struct error *slabs_parse(struct bytes file, struct slab_vec *slabs, uint32_t *root);
