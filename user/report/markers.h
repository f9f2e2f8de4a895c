/* How often each marker occurs and how long it lasts. The table borrows from the tally's profile.
 */
#pragma once

#include "report/result_table.h"
#include "report/tally.h"

struct result_table marker_durations(const struct tally *tally);
