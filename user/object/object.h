/*
 * One ELF file, or ELF image such as the vDSO, held in memory so that it outlives its path.
 *
 * An object is reference-counted, holds no descriptor, and never changes, so any thread may read
 * it. Its bytes are untrusted. If the file is truncated meanwhile, they read as zeros: this takes a
 * SIGBUS handler, so a thread that reads objects must not block that signal.
 *
 * A *relative address* is an ELF virtual address minus that of the first loadable segment.
 */
#pragma once

#include <elf.h>

#include "base/error.h"
#include "base/reader.h"
#include "base/vec.h"

enum {
	BUILD_ID_LIMIT_BYTES = 32,
	BUILD_ID_TEXT_BYTES = 2 * BUILD_ID_LIMIT_BYTES + 1,
};

struct build_id {
	uint8_t size; /* 0 if there is none */
	uint8_t bytes[BUILD_ID_LIMIT_BYTES];
};

struct object_segment {
	uint64_t relative_address;
	uint64_t memory_size;
	uint64_t file_offset;
	struct bytes bytes;
	bool is_executable;
	bool is_writable;
};

struct object_section {
	uint64_t relative_address;
	struct bytes bytes; /* as stored: see `is_compressed` */
	bool is_compressed;
	bool is_executable;
	const char *name;
	uint64_t memory_size; /* known even where a debug file leaves the bytes out */
};

struct object_note {
	uint32_t type;
	const char *owner;
	struct bytes contents;
};

/* Copy an entry before checking it, as it may lie in the file. */
struct object_symbols {
	const Elf64_Sym *entries;
	size_t count;
	struct bytes names; /* for object_string() */
	Elf64_Sym *copy;    /* private */
};

enum {
	SYMBOLS_FULL,
	SYMBOLS_DYNAMIC,
	SYMBOLS_KIND_COUNT,
};

enum attached_file {
	ATTACHED_DEBUG_FILE,
	ATTACHED_SUPPLEMENT,
	ATTACHED_PACKAGE,
	ATTACHED_FILE_COUNT,
};

struct object {
	uint64_t serial; /* never given to another object, so safe as a cache key */
	char *path;	 /* as the process that mapped it saw it */
	struct bytes file;
	struct build_id build_id;
	uint64_t content_hash; /* the identity of a file that has no build id, else 0 */
	uint16_t elf_machine;
	bool is_64_bit;
	uint64_t base_virtual_address;	 /* of the first loadable segment */
	uint64_t entry_relative_address; /* 0 if there is none */
	struct object_segment *segments; /* the loadable ones */
	size_t segment_count;
	VEC(struct object_section) sections;
	VEC(struct object_note) notes; /* one may be listed twice */
	struct object_symbols symbols[SYMBOLS_KIND_COUNT];
	struct object_section eh_frame_hdr; /* from the program headers; empty if there is none */
	struct {
		uint64_t virtual_address, memory_size, alignment;
		struct bytes image;
	} tls; /* zeros if it has no thread-local variables */
	struct object *attached[ATTACHED_FILE_COUNT]; /* see debug_files_attach() */
};

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

/* A name in one of an object's string tables, or "". It ends with the file at the latest. */
static inline const char *object_string(struct bytes strings, uint64_t offset)
{
	return offset < strings.size ? (const char *)strings.data + offset : "";
}

/* Of the processors that we know, only the 64-bit ones have relocations with addends. */
static inline Elf64_Rela reader_relocation(struct reader *reader)
{
	Elf64_Rela relocation;

	reader_copy(reader, &relocation, sizeof(relocation));
	return relocation;
}

/* An id that is too long loses its end. */
struct build_id build_id_from_bytes(struct bytes bytes);
/* In lower-case hexadecimal. */
void build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_BYTES]);

/*
 * Maps the regular file open at `fd`, which the caller keeps. For a process with a root directory
 * of its own, follow this with debug_files_attach() from object/debug_file.h.
 */
struct error *object_open(int fd, const char *path, struct object **out);
/* Copies an image that is in memory. */
struct error *object_from_memory(struct bytes image, const char *path, struct object **out);
/* This kernel's vDSO, taken from our own address space and named "[vdso]". */
struct error *object_open_vdso(struct object **out);
struct object *object_ref(struct object *object);
void object_unref(struct object *object);
DEFINE_CLEANUP(struct object *, object_unref)
/* Whether the caller holds the only reference. */
bool object_is_unshared(const struct object *object);

/* False once the file has been truncated or rewritten in place: its bytes then mean nothing. */
bool object_is_intact(const struct object *object);
/* Gives back the memory of the pages read so far. They are read again when needed. */
void object_release_pages(const struct object *object);

/* The first section with this name that has bytes in the file. */
bool object_find_section(const struct object *object, const char *name, struct object_section *out);
/* The contents of the first such note; empty if there is none. */
struct bytes object_find_note(const struct object *object, const char *owner, uint32_t type);
/* The segment whose file bytes hold an address, or NULL. */
const struct object_segment *object_segment_at(const struct object *object,
					       uint64_t relative_address);
/* The bytes from an address to the end of its segment; empty if the file has none there. */
struct bytes object_bytes_at(const struct object *object, uint64_t relative_address);
/*
 * For an executable mapping of `size_bytes` from `file_offset`, the relative address of its first
 * byte. False if it overlaps no loadable segment.
 */
bool object_mapping_address(const struct object *object, uint64_t file_offset, uint64_t size_bytes,
			    uint64_t *relative_address);
