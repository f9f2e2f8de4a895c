/* What every unit test includes: cmocka, and seeded random numbers for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

void test_register(const char *name, CMUnitTestFunction function);

/* Defines a test and registers it. A file of tests has no main() of its own: see main.c. */
#define TEST(name)                                                     \
	static void name(void **state);                                \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		test_register(#name, name);                            \
	}                                                              \
	static void name(void **state __attribute__((unused)))

#define assert_ok(call)                                  \
	do {                                             \
		struct error *error_ = (call);           \
		if (error_)                              \
			fail_msg("%s", error_->message); \
	} while (0)

/* The call must fail, with `words` in its message. */
#define assert_fails_with(call, words)                                  \
	do {                                                            \
		struct error *error_ = (call);                          \
		if (!error_ || !strstr(error_->message, words))         \
			fail_msg("expected \"%s\", got: %s", words,     \
				 error_ ? error_->message : "success"); \
		error_destroy(error_);                                  \
	} while (0)

/* A number below `bound`, from a 64-bit linear congruential generator's high half. */
static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*seed >> 32) * bound >> 32;
}
