/* What the served page wants to know of a store. web/source.js and web/trend.js give the shapes. */
#pragma once

#include "codec/json_writer.h"
#include "profile/trend.h"
#include "store/survey.h"

struct named_survey {
	const char *directory;
	const struct store_survey *survey;
};

/* Each is a page_filler. */
void page_put_store(struct json_writer *json, const void *named_survey);
void page_put_trend(struct json_writer *json, const void *whole_trend);
