/* What a person needs to know of a profile at a glance. */
#pragma once

#include "report/quality.h"
#include "report/terminal.h"

/* The close of a recording: samples, losses, the hottest functions, flaws and their remedies. */
void summary_print(FILE *out, const struct profile *profile);

/* Time counts in sampling intervals; any other measure in its real samples. */
double summary_sample_count(const struct tally *tally);
/* Its opening sentences and its closing ones, which a report shares. */
void summary_print_totals(const struct terminal *terminal, const struct tally *tally,
			  const struct quality *quality);
void summary_print_advice(const struct terminal *terminal, const struct profile *profile,
			  const struct quality *quality);

/* Whether a fact is a piece of advice from the recorder. */
bool fact_is_advice(const struct profile *profile, const struct profile_fact *fact);
