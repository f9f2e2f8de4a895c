#include "codec/json_writer.h"

#include <math.h>
#include <stdio.h>
#include <yajl/yajl_gen.h>

#include "codec/decimal.h"

static void print(void *sink, const char *text, size_t length)
{
	/* yajl prints each quote, colon and comma by itself. */
	if (length == 1)
		sink_putc(sink, *text);
	else
		sink_write(sink, text, length);
}

static void print_in_html(void *sink, const char *text, size_t length)
{
	for (const char *bracket; (bracket = memchr(text, '<', length)); text = bracket + 1) {
		sink_write(sink, text, bracket - text);
		sink_puts(sink, "\\u003c");
		length -= bracket + 1 - text;
	}
	sink_write(sink, text, length);
}

void json_writer_init(struct json_writer *json, struct sink *sink, enum json_style style)
{
	*json = (struct json_writer){ .sink = sink, .generator = yajl_gen_alloc(NULL) };
	yajl_gen_config(json->generator, yajl_gen_print_callback,
			style == JSON_IN_HTML ? print_in_html : print, sink);
	yajl_gen_config(json->generator, yajl_gen_beautify, style == JSON_INDENTED);
	yajl_gen_config(json->generator, yajl_gen_indent_string, "  ");
}

void json_writer_deinit(struct json_writer *json)
{
	yajl_gen_free(json->generator);
}

static yajl_gen after_key(struct json_writer *json, const char *key)
{
	if (key)
		yajl_gen_string(json->generator, (const unsigned char *)key, strlen(key));
	return json->generator;
}

void json_begin_object(struct json_writer *json, const char *key)
{
	yajl_gen_map_open(after_key(json, key));
}

void json_end_object(struct json_writer *json)
{
	yajl_gen_map_close(json->generator);
}

void json_begin_array(struct json_writer *json, const char *key)
{
	yajl_gen_array_open(after_key(json, key));
}

void json_end_array(struct json_writer *json)
{
	yajl_gen_array_close(json->generator);
}

void json_put_null(struct json_writer *json, const char *key)
{
	yajl_gen_null(after_key(json, key));
}

void json_put_bool(struct json_writer *json, const char *key, bool value)
{
	yajl_gen_bool(after_key(json, key), value);
}

void json_put_literal(struct json_writer *json, const char *key, const char *literal)
{
	yajl_gen_number(after_key(json, key), literal, strlen(literal));
}

void json_put_int(struct json_writer *json, const char *key, int64_t value)
{
	char text[DECIMAL_MAX_BYTES];

	yajl_gen_number(after_key(json, key), text, decimal_signed(text, value) - text);
}

void json_put_ms(struct json_writer *json, const char *key, int64_t time_ns)
{
	char text[DECIMAL_MAX_BYTES];

	yajl_gen_number(after_key(json, key), text, decimal_ms(text, time_ns) - text);
}

void json_put_double(struct json_writer *json, const char *key, double value)
{
	double millionths = round(value * NS_PER_MS);

	/* Nearly all are counts or times, which have a short exact form. */
	if (fabs(millionths) < 0x1p53 && millionths / NS_PER_MS == value)
		json_put_ms(json, key, (int64_t)millionths);
	else if (fabs(value) < 0x1p53 && value == round(value))
		json_put_int(json, key, (int64_t)value);
	else if (isfinite(value))
		yajl_gen_double(after_key(json, key), value);
	else
		json_put_null(json, key);
}

void json_put_share(struct json_writer *json, const char *key, double value)
{
	char text[sizeof("-1.2345678e-308")];

	snprintf(text, sizeof(text), "%.8g", value);
	json_put_literal(json, key, isfinite(value) ? text : "null");
}

void json_put_string(struct json_writer *json, const char *key, const char *text)
{
	if (text)
		yajl_gen_string(after_key(json, key), (const unsigned char *)text, strlen(text));
	else
		json_put_null(json, key);
}
