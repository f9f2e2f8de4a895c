/*
 * Continuous profiling. The calling thread samples, and decides when a chunk ends; everything that
 * may wait for a file or a peer runs in the threads of daemon/services.h.
 */
#pragma once

#include "base/error.h"

/* Runs until it is told to stop. Each reload reads the command line, and so the file, again. */
struct error *daemon_run(int argc, char **argv);
