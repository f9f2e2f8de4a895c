/* OTLP over HTTP, in protobuf. A request has one dictionary, so each parcel is a request. */
#include <inttypes.h>
#include <sys/param.h>

#include "codec/protobuf.h"
#include "export/series_labels.h"
#include "format/otlp/otlp.h"

/* The field numbers of profiles_service.proto, and of google.rpc.Status. */
enum {
	RESPONSE_PARTIAL_SUCCESS = 1,
	PARTIAL_REJECTED_PROFILES = 1,
	PARTIAL_MESSAGE = 2,
	STATUS_MESSAGE = 2,
};

static void write_request(const struct profile *window, const struct sample_sum *sums, size_t count,
			  int64_t delay_ns, struct sink *sink)
{
	otlp_write_sums(window, sums, count,
			(struct otlp_style){ .leaves_out_ids = true,
					     .has_plain_types = true,
					     .delay_ns = delay_ns },
			sink);
}

static void encode_window(struct parcel_vec *parcels, struct profile *window,
			  const struct push_settings *settings)
{
	CLEANUP(table_deinit) struct table sums = profile_sums(window);
	AUTO_FREE bool *is_labelled = xcalloc(window->processes.count + 1, sizeof(bool));

	vec_for_each(thread, &window->threads) {
		if (!is_labelled[thread->process])
			window->processes.items[thread->process].attributes =
				labels_of_process(window, thread, settings, LABELS_AS_THEY_ARE);
		is_labelled[thread->process] = true;
	}
	parcels_add(parcels, window, sums.rows, sums.count, write_request);
}

/* The protocol forbids trying again after any other. */
static bool is_passing(long status)
{
	return status >= 502 && status <= 504;
}

/* Zeros if the message lacks it, or is none. */
static struct protobuf_field field_of(struct bytes message, unsigned int number)
{
	struct protobuf_field field = { .rest = { message } };

	while (protobuf_next(&field))
		if (field.number == number)
			return field;
	return (struct protobuf_field){ 0 };
}

static struct error *check_success(struct bytes answer)
{
	struct bytes partial = field_of(answer, RESPONSE_PARTIAL_SUCCESS).bytes;
	struct bytes message = field_of(partial, PARTIAL_MESSAGE).bytes;
	uint64_t rejected = field_of(partial, PARTIAL_REJECTED_PROFILES).value;

	if (!rejected)
		return NULL;
	return error_new("it rejected %" PRIu64 " of the profiles: %.*s", rejected,
			 (int)MIN(message.size, SHOWN_ANSWER_BYTES),
			 (const char *)message.data ?: "");
}

/* A proxy, and Pyroscope, answer in plain text. */
static struct bytes explanation(struct bytes answer)
{
	struct bytes message = field_of(answer, STATUS_MESSAGE).bytes;

	return message.size && *answer.data < ' ' ? message : answer;
}

const struct exporter otlp_exporter = {
	.route = "/v1development/profiles",
	.headers = { "Content-Type: application/x-protobuf", "Content-Encoding: gzip" },
	.most_parcels = 1,
	.encode = encode_window,
	.is_passing = is_passing,
	.check_success = check_success,
	.explanation = explanation,
};
