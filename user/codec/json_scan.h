/*
 * A short cut through JSON's arrays of numbers, which are nearly all of a profile and on which a
 * general parser is slow. It takes only what is plainly valid, and leaves the rest to the parser.
 * tests/tools/time_parsing.c measures what that gains.
 */
#pragma once

#include <math.h>

#include "base/reader.h"

enum {
	/* With no more digits than this, a number and its power of ten are both exact doubles. */
	JSON_EXACT_DIGITS = 15,
};

/* Where a text that comes in pieces has got to. Starts zeroed. */
struct json_place {
	bool in_string, is_escaped;
};

/* Takes all up to and with the next `[` or `also` outside a string. False if there is none. */
static inline bool json_skip_past(struct json_place *place, struct reader *text, uint8_t also)
{
	while (reader_left(text)) {
		uint8_t byte = text->bytes.data[text->offset++];

		if (place->is_escaped)
			place->is_escaped = false;
		else if (byte == '"')
			place->in_string = !place->in_string;
		else if (place->in_string)
			place->is_escaped = byte == '\\';
		else if (byte == '[' || byte == also)
			return true;
	}
	return false;
}

static inline const uint8_t *json_scan_digits(const uint8_t *at, const uint8_t *end,
					      uint64_t *value)
{
	for (; at < end && *at >= '0' && *at <= '9'; at++)
		*value = *value * 10 + (*at - '0');
	return at;
}

/* Yields the end of the short number without exponent that is at `at`, or NULL. */
static inline const uint8_t *json_scan_number(const uint8_t *at, const uint8_t *end, double *number)
{
	static const double powers[JSON_EXACT_DIGITS] = { 1e0,	1e1,  1e2,  1e3,  1e4,
							  1e5,	1e6,  1e7,  1e8,  1e9,
							  1e10, 1e11, 1e12, 1e13, 1e14 };
	bool is_negative = at < end && *at == '-';
	uint64_t digits = 0;
	const uint8_t *first = at + is_negative, *point = json_scan_digits(first, end, &digits);
	size_t whole = point - first, decimals = 0;

	if (!whole || (whole > 1 && *first == '0'))
		return NULL;
	if (point < end && *point == '.')
		decimals = json_scan_digits(point + 1, end, &digits) - (point + 1);
	if (whole + decimals > JSON_EXACT_DIGITS)
		return NULL;
	*number = decimals ? (double)(int64_t)digits / powers[decimals] : (double)(int64_t)digits;
	if (is_negative)
		*number = -*number;
	return decimals ? point + 1 + decimals : point;
}

/*
 * Takes a short number, null (as NaN) or false, with its comma. Never an array's last element, so
 * the parser still sees a comma that has nothing after it.
 */
static inline bool json_take_element(struct reader *text, double *number)
{
	const uint8_t *at = text->bytes.data + text->offset, *end = at + reader_left(text);

	if (reader_left(text) < sizeof("false,"))
		return false;
	if (memcmp(at, "null", strlen("null")) == 0) {
		*number = NAN;
		at += strlen("null");
	} else if (memcmp(at, "false", strlen("false")) == 0) {
		*number = 0;
		at += strlen("false");
	} else {
		at = json_scan_number(at, end, number);
	}
	if (!at || end - at < 2 || at[0] != ',' || at[1] <= ' ' || at[1] == ']')
		return false;
	text->offset = at + 1 - text->bytes.data;
	return true;
}

/*
 * json_take_element() for a run of up to `max_count` unsigned integers of up to seven digits, the
 * commonest kind. All eight bytes of a word are worked on at once, as a loop over the digits would
 * mispredict its end. Yields how many it took.
 */
static inline size_t json_take_integers(struct reader *text, int32_t *integers, size_t max_count)
{
	const uint64_t ones = UINT64_MAX / UINT8_MAX;
	const uint8_t *at = text->bytes.data + text->offset, *end = at + reader_left(text);
	size_t count = 0;

	for (uint64_t word; count < max_count && end - at > (ptrdiff_t)sizeof(word); count++) {
		memcpy(&word, at, sizeof(word));
		word ^= '0' * ones;
		/* A byte over 9 has, or gets, its top bit. A carry spoils only later bytes. */
		uint64_t non_digits = (word | (word + (0x80 - 10) * ones)) & 0x80 * ones;
		unsigned int length = non_digits ? __builtin_ctzll(non_digits) / 8 : 0;

		if (!length || at[length] != ',' || (at[0] == '0' && length > 1) ||
		    at[length + 1] <= ' ' || at[length + 1] == ']')
			break;
		/* Pad with leading zeros, then join neighbours into 2, 4 and 8 digits. */
		word <<= 64 - 8 * length;
		word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
		word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
		integers[count] = (int32_t)(uint32_t)(word * 10000 + (word >> 32));
		at += length + 1;
	}
	text->offset = at - text->bytes.data;
	return count;
}
