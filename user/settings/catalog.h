/*
 * The one table of settings. Flags, session keys, defaults, limits, --help and the reference in the
 * docs all follow from it.
 */
#pragma once

#include "settings/settings.h"

/* The comments give the type of the member of `struct settings`. */
enum setting_type {
	SETTING_SWITCH,	    /* bool */
	SETTING_NUMBER,	    /* int64_t */
	SETTING_RATE,	    /* int64_t */
	SETTING_PERCENTAGE, /* int64_t */
	SETTING_DURATION,   /* int64_t */
	SETTING_SIZE,	    /* int64_t */
	SETTING_CHOICE,	    /* an enum */
	SETTING_TEXT,	    /* char * */
	SETTING_PIDS,	    /* struct u32_vec */
	SETTING_LIST,	    /* struct string_vec */
	SETTING_PAIRS,	    /* struct string_vec of NAME=VALUE */
	SETTING_COMMAND,    /* struct string_vec */
	SETTING_LABELS,	    /* struct label_vec */
	SETTING_RULES,	    /* struct rule_vec */
};

struct setting {
	const char *key; /* with dots; the keys of one section stand together */
	enum setting_type type;
	size_t offset;
	const char *flag;     /* a switch also has --no-FLAG */
	const char *argument; /* its name in --help; or the choices, in the enum's order */
	const char *help;
	const char *letters;	    /* short flags */
	const char *initial;	    /* the default, as one would type it */
	const char *daemon_initial; /* where that differs */
	int64_t min, max;
	bool zero_is_off; /* 0 is allowed, though below `min` */
	bool is_secret;
	bool is_set_of_words; /* a list whose items commas also part, and which has each once */
	enum settings_use only_for;		  /* 0 for both */
	struct error *(*check)(const char *text); /* of a text, or of each item of a list */
};

enum {
	SETTING_COUNT = 92
};

/* A heading in --help and in the reference: it covers the settings up to the next one's first. */
struct setting_group {
	const char *title;
	const char *first_key;
};

extern const struct setting setting_catalog[];
extern const struct setting_group setting_groups[]; /* ends with a NULL title */

#define for_each_setting(each)                               \
	for (const struct setting *(each) = setting_catalog; \
	     (each) < setting_catalog + SETTING_COUNT; (each)++)

/* NULL if there is none. */
const struct setting *setting_find(const char *key);
const struct setting_group *setting_group(const struct setting *setting);

static inline bool setting_applies(const struct setting *setting, enum settings_use use)
{
	return !setting->only_for || setting->only_for == use;
}

static inline bool setting_is_list(const struct setting *setting)
{
	return setting->type >= SETTING_PIDS;
}

/* NULL for an empty text or list. */
static inline const char *setting_default(const struct setting *setting, enum settings_use use)
{
	return use == SETTINGS_FOR_DAEMON && setting->daemon_initial ? setting->daemon_initial
								     : setting->initial;
}
