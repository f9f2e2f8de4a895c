#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define BLANKS " \t\r\n"

struct unit {
	int64_t factor;
	const char *names; /* separated by spaces; the first is the one that we write */
};

struct quantity {
	const char *expected;
	const struct unit *units; /* largest first, down to a factor of 1 */
	int64_t bare_factor;
	bool may_sum; /* several terms, as in 1h30m */
	bool may_round;
};

static const struct unit time_units[] = {
	{ NS_PER_DAY, "d day days" },
	{ 7 * NS_PER_DAY, "w week weeks" }, /* after days, so that it is read but never written */
	{ NS_PER_HOUR, "h hr hrs hour hours" },
	{ NS_PER_MINUTE, "m min mins minute minutes" },
	{ NS_PER_SECOND, "s sec secs second seconds" },
	{ NS_PER_MS, "ms msec millisecond milliseconds" },
	{ NS_PER_US, "us µs μs usec microsecond microseconds" },
	{ 1, "ns nsec nanosecond nanoseconds" },
};

static const struct unit size_units[] = {
	{ 1024 * GIB, "TiB Ti T" }, { 1000000000000, "TB" }, { GIB, "GiB Gi G" },
	{ 1000000000, "GB" },	    { MIB, "MiB Mi M" },     { 1000000, "MB" },
	{ KIB, "KiB Ki K" },	    { 1000, "kB" },	     { 1, "B byte bytes" },
};

/* The factor of the unit that is spelled `length` bytes at `name`, or 0. */
static int64_t find_factor(const struct unit *unit, const char *name, size_t length)
{
	for (;; unit++) {
		for (const char *known = unit->names; *known; known += strspn(known, " ")) {
			size_t known_length = strcspn(known, " ");

			if (known_length == length && strncasecmp(known, name, length) == 0)
				return unit->factor;
			known += known_length;
		}
		if (unit->factor == 1)
			return 0;
	}
}

/* Reads a number and its unit, and moves past them. NaN if they are malformed. */
static long double take_term(const struct quantity *quantity, const char **cursor, bool is_first)
{
	const char *text = *cursor + (**cursor == '+');
	char *end;

	if ((!isdigit((unsigned char)*text) && *text != '.') || strncasecmp(text, "0x", 2) == 0)
		return NAN;
	long double number = strtold(text, &end);
	/* In much of the world, 1.000 is a thousand. */
	if (!quantity->may_round && end - text > 4 && end[-4] == '.' && !*end)
		return NAN;
	const char *name = end + strspn(end, BLANKS);
	size_t length = strcspn(name, BLANKS "0123456789.");
	int64_t factor = length ? find_factor(quantity->units, name, length) : 0;

	*cursor = name + length + strspn(name + length, BLANKS);
	if (!length && is_first && !**cursor)
		factor = quantity->bare_factor;
	return end > text && factor ? number * factor : NAN;
}

static struct error *parse(const struct quantity *quantity, const char *text, int64_t *value)
{
	const char *cursor = text + strspn(text, BLANKS);
	long double total = take_term(quantity, &cursor, true);

	while (quantity->may_sum && *cursor && !isnan(total))
		total += take_term(quantity, &cursor, false);
	if (isnan(total) || *cursor ||
	    (!quantity->may_round && fabsl(total - roundl(total)) > 1e-9))
		return error_usage("'%s' is not %s", text, quantity->expected);
	if (total >= 0x1p62)
		return error_usage("'%s' is too large", text);
	*value = llroundl(total);
	return NULL;
}

struct error *parse_duration(const char *text, int64_t *duration_ns)
{
	static const struct quantity duration = {
		.expected = "a duration such as 500ms, 30s, 1.5m, 2h or 7d",
		.units = time_units,
		.bare_factor = NS_PER_SECOND,
		.may_sum = true,
		.may_round = true,
	};

	return parse(&duration, text, duration_ns);
}

struct error *parse_size(const char *text, int64_t *size_bytes)
{
	static const struct quantity size = {
		.expected = "a size such as 512KiB, 64MiB or 1GB",
		.units = size_units,
		.bare_factor = 1,
		.may_round = true,
	};

	return parse(&size, text, size_bytes);
}

struct error *parse_rate(const char *text, int64_t *rate_hz)
{
	static const struct unit units[] = { { 1000, "kHz k" }, { 1, "Hz" } };
	static const struct quantity rate = { "a whole rate such as 99 or 10kHz", units, 1 };

	return parse(&rate, text, rate_hz);
}

struct error *parse_percentage(const char *text, int64_t *percent)
{
	static const struct unit units[] = { { 1, "%" } };
	static const struct quantity percentage = { "a whole percentage such as 90%", units, 1 };

	return parse(&percentage, text, percent);
}

struct error *parse_count(const char *text, int64_t *count)
{
	static const struct unit units[] = { { 1, "" } };
	static const struct quantity whole = { "a whole number, 0 or more", units, 1 };

	return parse(&whole, text, count);
}

static char *spell(const struct unit *unit, int64_t value)
{
	if (!value)
		return xstrdup("0");
	while (value % unit->factor)
		unit++;
	return xasprintf("%" PRId64 "%.*s", value / unit->factor, (int)strcspn(unit->names, " "),
			 unit->names);
}

char *spell_duration(int64_t duration_ns)
{
	return spell(time_units, duration_ns);
}

char *spell_size(int64_t size_bytes)
{
	return spell(size_units, size_bytes);
}
