/* What a probe's events mean. Attaching makes these, and hits become markers by them. */
#pragma once

#include "base/vec.h"

enum probe_field_kind {
	PROBE_FIELD_UNSIGNED,
	PROBE_FIELD_SIGNED,
	PROBE_FIELD_UNTYPED,
	PROBE_FIELD_PATH, /* an address; a block of its own has the text, if that could be read */
	PROBE_FIELD_TEXT,
	PROBE_FIELD_TEXT_LOCATION, /* 16 bits of offset, then 16 of length */
};

/* A value in a hit's data. */
struct probe_field {
	char *name;
	uint16_t offset, size_bytes;
	enum probe_field_kind kind;
};

struct probe {
	char *name;
	VEC(struct probe_field) fields;
	bool is_measure;
};

/* By the number in a hit's cookie. */
struct probe_vec VEC_OF(struct probe);
