/* Stretches of time that concern the whole machine, whichever tracks they are drawn on. */
#pragma once

#include "profile/profile.h"

/* The interval marker that shows a gap to clients, on each process that follows it. */
#define GAP_MARKER "Not recorded"
/* That of a time in which the kernel dropped events. Several CPUs may report one such time. */
#define LOSS_MARKER "Lost events"
#define LOSS_SCHEMA "LostEvents"

/* Whether a marker is one of those two. A program's own marker of such a name is not. */
bool marker_is_machine_wide(const struct profile *profile, const struct profile_marker *marker);
/* Sorts the spans, and makes one of those that touch. */
void spans_unite(struct span_vec *spans);
/* The times that the machine-wide markers of a name cover, in order and each once. */
struct span_vec profile_marked_spans(const struct profile *profile, const char *name);
/* Keeps of the gaps what lies in the profile's range. */
void profile_clip_gaps(struct profile *profile);
