/* The tables that a message's profiles share. Each function yields an index, and 0 is "none". */
#pragma once

#include "codec/sink.h"
#include "format/locations.h"

struct dictionary {
	const struct profile *profile;
	struct string_table strings;
	struct string_table
		values; /* of attributes, which hold their own; only to tell them apart */
	struct locations locations;
	struct table stacks, mappings, attributes, links;
	struct byte_vec encoded;      /* the entries so far, but for the strings */
	struct byte_vec entry, inner; /* under construction */
};

void dictionary_init(struct dictionary *dictionary, const struct profile *profile);
void dictionary_deinit(struct dictionary *dictionary);

uint32_t dictionary_text(struct dictionary *dictionary, const char *text);
uint32_t dictionary_stack(struct dictionary *dictionary, uint32_t stack);
/* The value is `text`, or if that is NULL, `number`. */
uint32_t dictionary_attribute(struct dictionary *dictionary, const char *key, const char *text,
			      uint32_t number);
/* Of the trace and span in a set of attributes; 0 if it has no well-formed trace id. */
uint32_t dictionary_link(struct dictionary *dictionary, uint32_t set);
/* Writes it as the last field of the message. */
void dictionary_write(struct dictionary *dictionary, struct sink *sink);

/* Adds an AnyValue to a pair: `text`, or if that is NULL, `number`, which is not 0. */
void pair_add_value(struct byte_vec *pair, const char *text, uint32_t number);
