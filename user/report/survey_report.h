/* The section `triggers`: what a store holds, with its triggers and its gaps. */
#pragma once

#include "report/print.h"
#include "store/survey.h"

/* Lists the triggers and gaps that reach into the range, the latest first. */
struct error *survey_print(const struct store_survey *survey, struct span unix_range,
			   const struct report_style *style);
