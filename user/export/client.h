/* Requests to a server, several at once, through libcurl. It belongs to one thread. */
#pragma once

#include "base/error.h"
#include "export/backlog.h"

/* A usage error, unless the text is a URL to push to. */
struct error *check_url(const char *text);
/* A URL that passed, without its credentials, query and fragment. The caller frees it. */
char *url_without_secrets(const char *url);

struct push_client;

/* Checks the credentials and the certificates' file. The settings must outlive the client. */
struct error *push_client_create(const struct push_settings *settings, struct push_client **out);
/* No request may be under way. */
void push_client_destroy(struct push_client *client);
DEFINE_CLEANUP(struct push_client *, push_client_destroy)

/* The receiver owns the batch and the error. */
struct push_answer {
	struct batch batch;
	enum push_outcome outcome;
	int64_t asked_pause_ns;
	struct error *error; /* with PUSH_TAKEN, only if the server refused a part after all */
};

/* Takes the batch, and starts its request. At most MAX_REQUESTS_AT_ONCE may be under way. */
void push_client_send(struct push_client *client, struct batch batch);
/* Moves the requests on until something happens, or at most to a time on CLOCK_MONOTONIC. */
void push_client_wait(struct push_client *client, int64_t until_ns);
/* Ends the present wait, or the next. Any thread may call it. */
void push_client_wake(struct push_client *client);
/* False if no request has ended. */
bool push_client_next_answer(struct push_client *client, struct push_answer *answer);
/* Gives up one request, and hands back its batch. False if none is under way. */
bool push_client_abandon(struct push_client *client, struct batch *batch);
