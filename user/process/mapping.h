/* An executable mapping, as the kernel reports it. */
#pragma once

#include "base/text.h"
#include "object/object.h"

struct mapping {
	uint64_t start, end; /* runtime addresses */
	uint64_t file_offset;
	uint64_t device, inode;
	uint64_t generation; /* tells the holders of one inode number apart; 0 if unknown */
	const char *path;    /* borrowed; not a path for the vDSO and for anonymous memory */
	/* If not 0, the memory is anonymous, but lies amid this file, which was loaded here. */
	uint64_t load_address;
};

/* The kernel gives anonymous memory that is shared the name of a file. */
static inline bool mapping_is_shared_memory(const struct mapping *mapping)
{
	const char *path = mapping->path;

	return text_starts_with(path, "/dev/zero") || text_starts_with(path, "/anon_hugepage") ||
	       text_starts_with(path, "/SYSV");
}

static inline bool mapping_has_file(const struct mapping *mapping)
{
	const char *path = mapping->path;

	return path[0] == '/' && strcmp(path, "//anon") != 0 && !mapping_is_shared_memory(mapping);
}

/* It is another than ours, and has to be read from the process. */
static inline bool mapping_is_32_bit_vdso(const struct mapping *mapping)
{
	return mapping->end <= UINT32_MAX && strcmp(mapping->path, "[vdso]") == 0;
}

/* A thread, as a /proc shows it. */
struct task {
	const char *proc;
	uint32_t tid;
};

/* Who made a mapping, and when: what it takes to find the file, and to know that it is the one. */
struct mapper {
	struct task task;
	uint32_t parent_pid; /* who may still see the file after the mapper has gone */
	int64_t unix_ns;
};

/* A copy of a path without the note that the kernel adds once the file has been deleted. */
static inline char *path_without_deleted(const char *path)
{
	static const char note[] = " (deleted)";

	return xstrndup(path, strlen(path) - (text_ends_with(path, note) ? strlen(note) : 0));
}
