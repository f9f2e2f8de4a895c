/* A protocol for pushing windows. Each is one file; the queue and the client serve them all. */
#pragma once

#include "base/error.h"
#include "base/reader.h"
#include "codec/sink.h"
#include "format/sums.h"

enum push_protocol {
	PUSH_PYROSCOPE,
	PUSH_OTLP,
};

struct push_settings {
	char *url;
	enum push_protocol protocol;
	char *credentials_file, *ca_file, *tenant;
	char *service;
	struct string_vec labels;     /* NAME=VALUE */
	struct string_vec attributes; /* globs of the samples' keys that become series' labels */
	int64_t timeout_ns;
	int64_t queue_size_bytes;
};

/* A piece of a window that a server takes or refuses whole. A request is parcels, end to end. */
struct parcel {
	struct byte_vec bytes;
	size_t plain_bytes; /* what its profile takes uncompressed, which is what servers limit */
	uint64_t series;    /* a hash of its labels, or 0 if it holds several series */
	char *service;	    /* for the log; NULL if it holds several */
	bool goes_alone;    /* the backlog's own */
};

/* Owns its parcels. */
struct parcel_vec VEC_OF(struct parcel);

void parcel_free(struct parcel *parcel);
void parcels_free(struct parcel_vec *parcels);

/* Pyroscope's default limits for a profile. Its rate limit never lets 2 MiB through at once. */
enum {
	PARCEL_MAX_SUMS = 16000,
	PARCEL_MAX_PLAIN_BYTES = 1 << 20,
};

/* Writes one profile. Its time is to be `delay_ns` later than the window's. */
typedef void sums_writer(const struct profile *window, const struct sample_sum *sums, size_t count,
			 int64_t delay_ns, struct sink *sink);

/*
 * Appends the sums, gzipped, in as many parcels as the limits need. Each has a time of its own, as
 * Pyroscope keeps only one of a series' profiles that have the same.
 */
void parcels_add(struct parcel_vec *parcels, const struct profile *window,
		 const struct sample_sum *sums, size_t count, sums_writer *write);

enum {
	SHOWN_ANSWER_BYTES = 300
};

struct exporter {
	const char *route;	/* added to a URL that lacks it */
	const char *headers[4]; /* up to a NULL */
	size_t most_parcels;	/* in one request */
	/* Appends a window's parcels. It may change the window's attributes. */
	void (*encode)(struct parcel_vec *parcels, struct profile *window,
		       const struct push_settings *settings);
	/* Whether a status of 408, or of 500 and above, is worth another try. */
	bool (*is_passing)(long status);
	/* An error if a success says that something was refused after all. May be NULL. */
	struct error *(*check_success)(struct bytes answer);
	/* The words of an answer of failure. */
	struct bytes (*explanation)(struct bytes answer);
};

extern const struct exporter pyroscope_exporter, otlp_exporter;

const struct exporter *exporter_of(enum push_protocol protocol);
