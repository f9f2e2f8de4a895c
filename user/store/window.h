/* The form in which the daemon keeps its past: a `.jslb.gz` made small at little cost. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Takes the descriptor of a stored one. The caller names the file in an error. */
struct error *window_read(int fd, struct profile **window);
/* Appends the file to `bytes`. The profile becomes what reading it yields: see coarsen.h. */
struct error *window_encode(struct profile *profile, struct byte_vec *bytes);
