/* Telling the service manager of our state, in the protocol of sd_notify(3). */
#pragma once

#include "base/memory.h"

/* Sends "KEY=VALUE" lines to $NOTIFY_SOCKET, if it is set. It never waits, and may be lost. */
void notify_manager(const char *format, ...) PRINTF_LIKE(1);
