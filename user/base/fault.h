/* Work that is tried again and again: a log line when it starts to fail, and one when it stops. */
#pragma once

#include "base/error.h"

struct fault {
	bool is_active;
};

/* Takes the outcome of one attempt. Returns whether it was a success. */
static inline bool fault_note(struct fault *fault, struct error *error, const char *recovery)
{
	bool was_active = fault->is_active;

	fault->is_active = error;
	if (!was_active)
		error_warn(error);
	else if (error)
		error_destroy(error);
	else
		warning("%s", recovery);
	return !fault->is_active;
}
