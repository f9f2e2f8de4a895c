/*
 * A window as the bodies of Pyroscope's push.v1.PusherService/Push: a series for each program and
 * container, one profile to a request, each within that server's default limits.
 */
#pragma once

#include "settings/settings.h"

/* Owns its requests; see requests_free(). */
struct request_vec VEC_OF(struct byte_vec);

void requests_free(struct request_vec *requests);
void requests_add_window(struct request_vec *requests, const struct profile *window,
			 const struct push_settings *settings);
