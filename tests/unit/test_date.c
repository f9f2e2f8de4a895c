#include "support/test.h"

#include <string.h>

#include "base/clock.h"
#include "base/date.h"

/* 2026-01-31T12:00:00Z, which is 13:00 in the tests' zone. */
#define NOON INT64_C(1769860800)
#define HOUR INT64_C(3600)

static struct error *parse(const char *text, int64_t after_seconds, int64_t *unix_ns)
{
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	return parse_date(
		text, (struct date_context){ NOON * NS_PER_SECOND, after_seconds * NS_PER_SECOND },
		unix_ns);
}

TEST(each_spelling_gives_its_moment)
{
	static const struct {
		const char *text;
		int64_t seconds, after_seconds;
	} cases[] = {
		{ "2026-01-31T12:00:00Z", NOON },
		{ "2026-01-31t12:00z", NOON },
		{ "2026-01-31T06:30:00-05:30", NOON },
		{ "2026-01-31 14:00:00 +0200", NOON },
		{ "2026-01-31 12:00 UTC", NOON },
		{ "2026-01-31 13:00", NOON },
		{ "2026-01-31", NOON - 13 * HOUR },
		{ "2026-07-31 14:00", NOON + HOUR * 24 * 181 },
		{ "2026-10-25 02:30+02", NOON + HOUR * (24 * 266 + 12) + HOUR / 2 },
		{ "3:00", NOON - 10 * HOUR },
		{ "03:00Z", NOON - 9 * HOUR },
		{ "23:00", NOON - 14 * HOUR },
		{ "14:00", NOON + HOUR, NOON - HOUR },
		{ "01:00", NOON - 36 * HOUR, NOON - 38 * HOUR },
		{ "now", NOON },
		{ "-15m", NOON - 900 },
		{ "2 hours ago", NOON - 2 * HOUR },
	};
	int64_t unix_ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_ok(parse(cases[i].text, cases[i].after_seconds, &unix_ns));
		if (unix_ns != cases[i].seconds * NS_PER_SECOND)
			fail_msg("'%s' is %ld s off", cases[i].text,
				 unix_ns / NS_PER_SECOND - cases[i].seconds);
	}
	assert_ok(parse("2026-01-31T12:00:00.25Z", 0, &unix_ns));
	assert_int_equal(unix_ns, NOON * NS_PER_SECOND + 250 * NS_PER_MS);
}

TEST(an_unclear_or_impossible_time_is_refused)
{
	static const char *const cases[][2] = {
		{ "2026-10-25 02:30", "came twice" },
		{ "2026-03-29 02:30", "was skipped" },
		{ "2026-02-30", "is not a time between" },
		{ "25:00", "is not a time between" },
		{ "9999-01-01", "is not a time between" },
		{ "01/02/2026", "is not a time" },
		{ "15m", "is not a time" },
		{ "", "is not a time" },
		{ "-", "is not a duration" },
		{ "-soon", "is not a duration" },
	};
	int64_t unix_ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails_with(parse(cases[i][0], 0, &unix_ns), cases[i][1]);
}
