#include "process/context.h"

#include <sys/param.h>

#include "abi/attributes.h"
#include "codec/protobuf.h"
#include "process/memory.h"

enum {
	CONTEXT_VERSION = 2,
	PAYLOAD_LIMIT_BYTES = 256 << 10,
	KEY_LIMIT = 256,
	/* The fields of opentelemetry-proto's messages. */
	CONTEXT_RESOURCE = 1,
	CONTEXT_ATTRIBUTE = 2,
	RESOURCE_ATTRIBUTE = 1,
	PAIR_KEY = 1,
	PAIR_VALUE = 2,
	VALUE_TEXT = 1,
	VALUE_ARRAY = 5,
	ARRAY_VALUE = 1,
};

struct context_header {
	char signature[8];
	uint32_t version, payload_bytes;
	uint64_t published_ns; /* 0 while it is being changed */
	uint64_t payload_address;
};

/* The rest of a resource repeats what we know, or may be private, as a command line is. */
static const char *const resource_keys[] = { "service.namespace", "service.version",
					     "service.instance.id", "deployment.environment.name" };

void process_context_deinit(struct process_context *context)
{
	free(context->service);
	string_vec_free(&context->resource);
	string_vec_free(&context->keys);
	*context = (struct process_context){ 0 };
}

static struct bytes member(struct bytes message, uint64_t number)
{
	for (struct protobuf_field field = { { message } }; protobuf_next(&field);)
		if (field.number == number)
			return field.bytes;
	return (struct bytes){ 0 };
}

static char *text_of(struct bytes message, uint64_t number, size_t limit_bytes)
{
	struct bytes text = member(message, number);

	return text_repaired(text.size ? (const char *)text.data : "", MIN(text.size, limit_bytes));
}

static void add_resource_attribute(struct process_context *context, struct bytes pair)
{
	AUTO_FREE char *key = text_of(pair, PAIR_KEY, ATTRIBUTE_KEY_BYTES);
	AUTO_FREE char *value =
		text_of(member(pair, PAIR_VALUE), VALUE_TEXT, ATTRIBUTE_VALUE_BYTES);

	if (!*value)
		return;
	/* That is what an SDK calls a service that nobody has named. */
	if (strcmp(key, "service.name") == 0 && !context->service &&
	    !text_starts_with(value, "unknown_service"))
		context->service = TAKE(value);
	for (size_t i = 0; i < ARRAY_SIZE(resource_keys); i++) {
		if (strcmp(key, resource_keys[i]) == 0 &&
		    context->resource.count < 2 * ARRAY_SIZE(resource_keys)) {
			vec_push(&context->resource, xstrdup(key));
			vec_push(&context->resource, xstrdup(value));
		}
	}
}

static void add_keys(struct process_context *context, struct bytes pair)
{
	AUTO_FREE char *key = text_of(pair, PAIR_KEY, ATTRIBUTE_KEY_BYTES);
	struct protobuf_field item = { { member(member(pair, PAIR_VALUE), VALUE_ARRAY) } };

	if (strcmp(key, "threadlocal.attribute_key_map") != 0 || context->keys.count)
		return;
	while (protobuf_next(&item) && context->keys.count < KEY_LIMIT)
		if (item.number == ARRAY_VALUE)
			vec_push(&context->keys,
				 text_of(item.bytes, VALUE_TEXT, ATTRIBUTE_KEY_BYTES));
}

void process_context_decode(struct process_context *context, struct bytes payload)
{
	for (struct protobuf_field field = { { payload } }; protobuf_next(&field);) {
		struct protobuf_field inner = { { field.bytes } };

		if (field.number == CONTEXT_ATTRIBUTE)
			add_keys(context, field.bytes);
		while (field.number == CONTEXT_RESOURCE && protobuf_next(&inner))
			if (inner.number == RESOURCE_ATTRIBUTE)
				add_resource_attribute(context, inner.bytes);
	}
}

bool process_context_read(struct process_context *context, struct task task)
{
	CLEANUP(process_memory_deinit) struct process_memory memory = { task };
	struct context_header header, again;

	if (!context->runtime_address)
		return false;
	if (!process_memory_read(&memory, context->runtime_address, &header, sizeof(header)) ||
	    memcmp(header.signature, "OTEL_CTX", sizeof(header.signature)) != 0 ||
	    header.version != CONTEXT_VERSION) {
		context->runtime_address = 0;
		return false;
	}
	if (!header.published_ns || header.published_ns == context->published_ns ||
	    header.payload_bytes > PAYLOAD_LIMIT_BYTES)
		return false;
	AUTO_FREE uint8_t *payload = xcalloc(header.payload_bytes + 1, 1);

	if (!process_memory_read(&memory, header.payload_address, payload, header.payload_bytes) ||
	    !process_memory_read(&memory, context->runtime_address, &again, sizeof(again)) ||
	    memcmp(&header, &again, sizeof(header)) != 0)
		return false;
	context->published_ns = header.published_ns;
	process_context_decode(context, (struct bytes){ payload, header.payload_bytes });
	return true;
}
