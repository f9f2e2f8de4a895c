/*
 * Code that a program has copied onto anonymous or huge pages, at the address where its file had
 * it. It is the file's again once a worker has found the same bytes in both.
 */
#pragma once

#include "collect/files.h"

/*
 * For the region that a mapping is about to add to `space`: sets `moved` to the part of it that is
 * a file's, or to zeros, and may change the region. False while the answer is awaited.
 */
bool moved_text_find(struct collector *collector, const struct address_space *space,
		     struct pending_mapping *pending, struct code_region *region,
		     struct code_region *moved);
