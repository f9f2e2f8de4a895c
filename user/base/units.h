/*
 * Quantities as people type them. A parser's error is a usage error that quotes the text and gives
 * an example. A formatter's result is exact, parses back to the same value, and is the caller's.
 */
#pragma once

#include "base/clock.h"
#include "base/error.h"

#define KIB (INT64_C(1) << 10)
#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)
#define NS_PER_MINUTE (60 * NS_PER_SECOND)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

/* `500ms`, `1.5m`, `1h30m`, `7 days`. A bare number is seconds. */
struct error *parse_duration(const char *text, int64_t *duration_ns);
/* `64MiB` and `64M` count in 1024s, `1GB` in 1000s. A bare number is bytes. */
struct error *parse_size(const char *text, int64_t *size_bytes);
/* `99`, `99Hz`, `10kHz`. */
struct error *parse_rate(const char *text, int64_t *rate_hz);
/* `90` or `90%`, a whole number. */
struct error *parse_percentage(const char *text, int64_t *percent);
/* A whole number with no unit. */
struct error *parse_count(const char *text, int64_t *count);

char *spell_duration(int64_t duration_ns);
char *spell_size(int64_t size_bytes);
