/* The section `trend`: small charts for a person, and every step for a script. */
#pragma once

#include "profile/trend.h"
#include "report/print.h"

/* Fails if the function's name fits several. */
struct error *trend_print(const struct trend *trend, const struct report_style *style);
