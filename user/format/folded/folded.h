/* Folded stacks, which flamegraph.pl and its kin read: lines of `PROCESS;outer;inner WEIGHT`. */
#pragma once

#include "base/error.h"
#include "codec/sink.h"
#include "codec/source.h"
#include "profile/profile.h"

struct error *folded_write(const struct profile *profile, struct sink *sink);

bool folded_sniff(struct bytes start);
struct error *folded_read(struct source *source, struct profile *empty);
