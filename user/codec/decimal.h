/*
 * Numbers as decimal text. A profile is mostly numbers, and printf() would take longer to write a
 * sample than it took to record it. Each function yields the end of the text, and adds no NUL.
 */
#pragma once

#include <stdint.h>

#include "base/clock.h"

enum {
	DECIMAL_MAX_BYTES = 24
};

/* The last `count` digits, with leading zeros. */
static inline char *decimal_digits(char *out, uint64_t value, unsigned int count)
{
	unsigned int left = count;

	/* Two at a time, as each division has to wait for the one before. */
	for (; left >= 2; left -= 2, value /= 100) {
		out[left - 2] = '0' + (uint8_t)(value % 100) / 10;
		out[left - 1] = '0' + (uint8_t)(value % 100) % 10;
	}
	if (left)
		out[0] = '0' + value % 10;
	return out + count;
}

static inline char *decimal_unsigned(char *out, uint64_t value)
{
	unsigned int count = 1;

	for (uint64_t power = 10; count < 20 && value >= power; power *= 10)
		count++;
	return decimal_digits(out, value, count);
}

static inline char *decimal_signed(char *out, int64_t value)
{
	*out = '-';
	return value < 0 ? decimal_unsigned(out + 1, -(uint64_t)value)
			 : decimal_unsigned(out, value);
}

/* Nanoseconds as milliseconds, exactly and with no trailing zeros. */
static inline char *decimal_ms(char *out, int64_t time_ns)
{
	uint64_t magnitude_ns = time_ns < 0 ? -(uint64_t)time_ns : (uint64_t)time_ns;

	*out = '-';
	out = decimal_unsigned(out + (time_ns < 0), magnitude_ns / NS_PER_MS);
	if (magnitude_ns % NS_PER_MS == 0)
		return out;
	*out = '.';
	out = decimal_digits(out + 1, magnitude_ns % NS_PER_MS, 6);
	while (out[-1] == '0')
		out--;
	return out;
}
