/* A section's contents, decompressed if need be: zlib, zstd, or the older ".zdebug" form. */
#pragma once

#include "object/object.h"

/* The bytes are the object's own unless they had to be decompressed: keep the object alive. */
struct section_data {
	struct bytes bytes;
	uint8_t *allocation;
};

/* A section that is absent is empty, and no error. */
struct error *section_data_init(struct section_data *data, const struct object *object,
				const char *name);
void section_data_deinit(struct section_data *data);
/* Whether section_data_init() would find anything. Decompresses nothing. */
bool section_data_exists(const struct object *object, const char *name);

/* The ELF image packed into ".gnu_debugdata" (MiniDebugInfo), or NULL if there is none. */
struct error *mini_debug_info_open(const struct object *object, struct object **out);
