#include "base/date.h"

#include <math.h>
#include <regex.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"

#define DATE_PATTERN                                                        \
	"^ *(([0-9]{4})-([0-9]{1,2})-([0-9]{1,2}))?"                        \
	"((^ *|[T_]| +)([0-9]{1,2}):([0-9]{2})(:([0-9]{2})([.][0-9]+)?)?)?" \
	" *(Z|UTC|([-+])([01][0-9]|2[0-3]):?([0-5][0-9])?)? *$"

/* The groups of the pattern. */
enum {
	DATE = 1,
	YEAR,
	MONTH,
	DAY,
	TIME,
	HOUR = TIME + 2,
	MINUTE,
	SECOND = MINUTE + 2,
	FRACTION,
	ZONE,
	ZONE_SIGN,
	ZONE_HOURS,
	ZONE_MINUTES,
	GROUP_COUNT,
};

enum {
	TM_FIRST_YEAR = 1900,
	LAST_YEAR = 2199,
	SECONDS_PER_DAY = 24 * 60 * 60,
};

struct typed_date {
	const char *text;
	regmatch_t groups[GROUP_COUNT];
};

static bool has(const struct typed_date *date, int group)
{
	return date->groups[group].rm_so >= 0;
}

static int number(const struct typed_date *date, int group)
{
	int value = 0;

	for (regoff_t i = date->groups[group].rm_so; i < date->groups[group].rm_eo; i++)
		value = 10 * value + date->text[i] - '0';
	return value;
}

/* How far the typed zone, or else the local one, is ahead of UTC at some moment. */
static time_t offset_at(const struct typed_date *date, time_t moment)
{
	int minutes = 60 * number(date, ZONE_HOURS) + number(date, ZONE_MINUTES);
	struct tm local;

	if (!has(date, ZONE))
		return localtime_r(&moment, &local)->tm_gmtoff;
	return (minutes && date->text[date->groups[ZONE_SIGN].rm_so] == '-' ? -60L : 60L) * minutes;
}

/* `reading` is what the clock on the wall shows, counted as if it were UTC. */
static struct error *find_moment(const struct typed_date *date, time_t reading, time_t *moment)
{
	time_t early = reading - offset_at(date, reading - SECONDS_PER_DAY);
	time_t late = reading - offset_at(date, reading + SECONDS_PER_DAY);
	bool early_fits = early + offset_at(date, early) == reading;
	bool late_fits = late + offset_at(date, late) == reading;

	*moment = early_fits ? early : late;
	if (early_fits == late_fits && early != late)
		return error_usage("'%s' %s here, as the clocks changed; add an offset, such as Z "
				   "or +01:00",
				   date->text, early_fits ? "came twice" : "was skipped");
	return NULL;
}

static struct error *find_reading(const struct typed_date *date, struct date_context context,
				  time_t *reading)
{
	struct tm typed = {
		.tm_year = has(date, DATE) ? number(date, YEAR) - TM_FIRST_YEAR : 70,
		.tm_mon = has(date, DATE) ? number(date, MONTH) - 1 : 0,
		.tm_mday = has(date, DATE) ? number(date, DAY) : 1,
		.tm_hour = number(date, HOUR),
		.tm_min = number(date, MINUTE),
		.tm_sec = number(date, SECOND),
	}, normal = typed;

	*reading = timegm(&normal);
	if (*reading < 0 || number(date, YEAR) > LAST_YEAR || normal.tm_mon != typed.tm_mon ||
	    normal.tm_hour != typed.tm_hour || typed.tm_sec > 60 || typed.tm_min > 59)
		return error_usage("'%s' is not a time between 1970 and %d", date->text, LAST_YEAR);
	if (has(date, DATE))
		return NULL;
	time_t anchor = (context.after_unix_ns ?: context.now_unix_ns) / NS_PER_SECOND;

	anchor += offset_at(date, anchor);
	*reading += anchor - anchor % SECONDS_PER_DAY;
	if (context.after_unix_ns ? *reading < anchor : *reading > anchor)
		*reading += context.after_unix_ns ? SECONDS_PER_DAY : -SECONDS_PER_DAY;
	return NULL;
}

struct error *parse_date(const char *text, struct date_context context, int64_t *unix_ns)
{
	struct typed_date date = { text };
	CLEANUP(regfree) regex_t regex = { 0 };
	time_t reading = 0, moment = 0;
	int64_t ago_ns = 0;

	if (*text == '-' || text_ends_with(text, " ago") || strcasecmp(text, "now") == 0) {
		AUTO_FREE char *duration =
			*text == '-' ? xstrdup(text + 1) : xstrndup(text, strlen(text) - 3);

		if (strcasecmp(text, "now") != 0)
			TRY(parse_duration(duration, &ago_ns));
		*unix_ns = MAX(context.now_unix_ns - ago_ns, 0);
		return NULL;
	}
	if (regcomp(&regex, DATE_PATTERN, REG_EXTENDED | REG_ICASE) ||
	    regexec(&regex, text, GROUP_COUNT, date.groups, 0) ||
	    (!has(&date, DATE) && !has(&date, TIME)))
		return error_usage("'%s' is not a time such as 2026-01-31T03:12:00Z, "
				   "'2026-01-31 03:12', 03:12 or -15m",
				   text);
	tzset();
	TRY(find_reading(&date, context, &reading));
	TRY(find_moment(&date, reading, &moment));
	*unix_ns = moment * NS_PER_SECOND;
	if (has(&date, FRACTION))
		*unix_ns +=
			llround(strtod(text + date.groups[FRACTION].rm_so, NULL) * NS_PER_SECOND);
	return NULL;
}

char *spell_date(int64_t unix_ns)
{
	time_t seconds = unix_ns / NS_PER_SECOND;
	char text[64];
	struct tm local;

	strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S %z", localtime_r(&seconds, &local));
	return xstrdup(text);
}
