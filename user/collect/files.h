/*
 * Asking the workers for the files that processes map. An inode may be written anew at any time, so
 * a file is looked at again for each batch of events that maps it, but read only if it has changed.
 */
#pragma once

#include "collect/images.h"

/* A mapping on its way to becoming a region. */
struct pending_mapping {
	struct mapping mapping; /* owns its path */
	struct mapper mapper;
	struct file_request *request; /* NULL if it has no file */
	struct job *comparison;	      /* see moved_text.h; may be NULL */
};

void files_init(struct collector *collector);
/* Forgets the files whose modules are not marked, and those that have not been mapped lately. */
void files_sweep(struct collector *collector);
void files_deinit(struct collector *collector);

struct pending_mapping files_request(struct collector *collector, const struct mapping *mapping,
				     struct mapper mapper);
/* False while the answer is awaited. */
bool files_region(struct collector *collector, struct pending_mapping *pending,
		  struct code_region *region);
void files_release(struct collector *collector, struct pending_mapping *pending);
