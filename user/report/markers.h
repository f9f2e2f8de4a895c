/* How often each marker occurs and how long it lasts. The sheet borrows from the tally's profile.
 */
#pragma once

#include "report/sheet.h"
#include "report/tally.h"

struct sheet marker_durations(const struct tally *tally);
