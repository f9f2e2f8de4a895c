/* Options whose whole effect is to set a member of their parser's input. */
#pragma once

#include <argp.h>
#include <stdbool.h>
#include <stddef.h>

#define FIRST_STORED_KEY 0x10000

/* The key of such an option. The member is a `const char *`, or without an argument a `bool`. */
#define STORED_IN(type, member) (FIRST_STORED_KEY + (int)offsetof(type, member))

/* A parser for these keys, or the default of one. A first child shares its parent's input. */
/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static inline error_t store_option(int key, char *argument, struct argp_state *state)
{
	if (key == ARGP_KEY_INIT && state->child_inputs)
		state->child_inputs[0] = state->input;
	if (key < FIRST_STORED_KEY || key >= 2 * FIRST_STORED_KEY)
		return ARGP_ERR_UNKNOWN;
	void *member = (char *)state->input + (key - FIRST_STORED_KEY);

	if (argument)
		*(const char **)member = argument;
	else
		*(bool *)member = true;
	return 0;
}
