/* Attribute values: how each form is stored, and the string, address or entry that it means. */
#pragma once

#include "symbol/dwarf/unit.h"

/* The size of every value of a form, or -1 if they differ. */
int dw_form_size(const struct dw_encoding *encoding, uint16_t form);
/* Fails the reader if the form is unknown. */
struct dw_value dw_read_value(struct reader *reader, const struct dw_encoding *encoding,
			      uint16_t form);

/* The string, or NULL if there is none or it is empty. `source` is what the value was read from. */
const char *dw_value_string(const struct dw_unit *unit, struct bytes source, struct dw_value value);
/* The same for a field of an entry. */
const char *dw_entry_string(const struct dw_entry *entry, enum dw_field field);

/* Address number `index` in the unit's table, or 0. */
uint64_t dw_indexed_address(struct dw_unit *unit, uint64_t index);
/* False if the field is absent or is not an address. */
bool dw_entry_address(const struct dw_entry *entry, enum dw_field field, uint64_t *address);

struct dw_reference {
	struct dw_unit *unit; /* NULL if there is no such entry */
	uint64_t offset;
};

struct dw_reference dw_entry_reference(const struct dw_entry *entry, enum dw_field field);
