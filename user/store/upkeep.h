/*
 * The care of a store of windows: packing those whose period is over, thinning old packs, and
 * checking each pack once, so that a damaged summary is made again.
 *
 * A pack is on the disk, whole, before its windows are deleted. Queries count a window that is in
 * both places once, and a later check deletes it. So the work may be killed at any moment.
 */
#pragma once

#include "store/store.h"

/*
 * Does the most urgent piece of that work in an open store, which takes up to a second or so.
 * Yields whether there was any. What cannot be done is named in a warning, and left as it is.
 */
bool store_tend(struct store *store);
