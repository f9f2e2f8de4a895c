/*
 * A layout for windows. A busy machine runs thousands of brief processes a minute, and a track for
 * each would take more room than its samples. So those of one name and with the same attributes
 * take turns on a few shared tracks, where a `Run` marker spans each. Clients show the shared
 * tracks as they are, and our reader gives each run its own track back.
 *
 *     track 0.1  |-- pid 64 --|  |- pid 70 -|   |---- pid 76 ----|
 *     track 0.2      |--- pid 67 ---| |-- pid 73 --|
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

void shared_tracks_pack(struct profile *profile);
/*
 * Restores all but the order of the tracks, and the identities of processes that no other window
 * has. Fails on tracks that shared_tracks_pack() cannot have made.
 */
struct error *shared_tracks_unpack(struct profile *profile);
