/* Getting a link to the person: into their browser, or across the SSH session that they came by. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Whether a browser started here would be seen: not over SSH, unless $BROWSER says how. */
bool browser_is_at_hand(void);
/* Starts $BROWSER, or else xdg-open, in a session of its own. The caller reaps it. */
struct error *browser_launch(const char *link, pid_t *pid);
/* The command that brings a local port to the person's own machine, or NULL if this is it. */
char *browser_port_forward(uint16_t port);
