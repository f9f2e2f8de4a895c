/*
 * Writing one JSON value to a sink, which is borrowed.
 *
 * Each function takes the key of an object's member, or NULL at the top and inside an array.
 * Text must be valid UTF-8, as a profile's strings are.
 */
#pragma once

#include "codec/sink.h"

enum json_style {
	JSON_COMPACT,
	JSON_INDENTED, /* ends in a newline */
	JSON_IN_HTML,  /* compact, and without a "<", so that no text can end a script element */
};

struct json_writer {
	struct sink *sink;
	struct yajl_gen_t *generator;
};

void json_writer_init(struct json_writer *json, struct sink *sink, enum json_style style);
void json_writer_deinit(struct json_writer *json);

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

void json_put_null(struct json_writer *json, const char *key);
void json_put_bool(struct json_writer *json, const char *key, bool value);
void json_put_int(struct json_writer *json, const char *key, int64_t value);
/* Reads back as the same double. NaN and infinities become null. */
void json_put_double(struct json_writer *json, const char *key, double value);
/* The same to eight digits, for a ratio that people read too. */
void json_put_share(struct json_writer *json, const char *key, double value);
/* Nanoseconds, written exactly as milliseconds. */
void json_put_ms(struct json_writer *json, const char *key, int64_t time_ns);
/* NULL becomes null. */
void json_put_string(struct json_writer *json, const char *key, const char *text);
/* A value that is JSON already. */
void json_put_literal(struct json_writer *json, const char *key, const char *literal);
