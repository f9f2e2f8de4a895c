/* The writer's side of OpenTelemetry's process and thread contexts (OTEPs 4719 and 4947). */
#pragma once

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct record {
	uint8_t trace_id[16], span_id[8];
	uint8_t is_valid, flags;
	uint16_t data_bytes;
	uint8_t data[1000];
};

__attribute__((visibility("default"))) __thread const struct record *volatile otel_thread_ctx_v1;

/* The resource is service.name=checkout, service.version=1.2 and secret=x; key 1 is "route". */
static inline void publish_process(void)
{
	static const char payload[] = "\x0a\x45"
				      "\x0a\x1a\x0a\x0c"
				      "service.name"
				      "\x12\x0a\x0a\x08"
				      "checkout"
				      "\x0a\x18\x0a\x0f"
				      "service.version"
				      "\x12\x05\x0a\x03"
				      "1.2"
				      "\x0a\x0d\x0a\x06"
				      "secret"
				      "\x12\x03\x0a\x01"
				      "x"
				      "\x12\x34\x0a\x1d"
				      "threadlocal.attribute_key_map"
				      "\x12\x13\x2a\x11\x0a\x06\x0a\x04"
				      "user"
				      "\x0a\x07\x0a\x05"
				      "route";
	int fd = memfd_create("OTEL_CTX", MFD_CLOEXEC);
	struct {
		char signature[8];
		uint32_t version, payload_bytes;
		uint64_t published_ns;
		const char *payload;
	} header = { "OTEL_CTX", 2, sizeof(payload) - 1, 1, payload };

	if (ftruncate(fd, sizeof(header)) == 0)
		memcpy(mmap(NULL, sizeof(header), PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0),
		       &header, sizeof(header));
	close(fd);
}

static inline void add_to_record(struct record *record, uint8_t key, const char *text)
{
	uint8_t *end = record->data + record->data_bytes;

	end[0] = key;
	end[1] = strlen(text);
	memcpy(end + 2, text, end[1]);
	record->data_bytes += 2 + end[1];
}

/* Every byte of the trace's id is `trace`, and of the span's the next number. */
static inline void fill_record(struct record *record, uint8_t trace, const char *route)
{
	memset(record->trace_id, trace, sizeof(record->trace_id));
	memset(record->span_id, trace + 1, sizeof(record->span_id));
	record->is_valid = 1;
	record->data_bytes = 0;
	add_to_record(record, 1, "replaced");
	add_to_record(record, 1, route);
}
