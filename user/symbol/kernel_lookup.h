/*
 * Asks the running kernel which of its symbols holds an address.
 *
 * Reading /proc/kallsyms makes the kernel print all of its 100,000 symbols, and gives no sizes. A
 * BPF program that formats "%pS" searches the same table for one address, and does give the size.
 */
#pragma once

#include "base/error.h"

enum {
	KERNEL_ANSWER_BYTES = 640 /* the kernel's longest symbol and module name, and numbers */
};

struct kernel_symbol {
	char text[KERNEL_ANSWER_BYTES];
	const char *name;   /* in `text` */
	const char *module; /* in `text`, with its brackets; NULL outside modules */
	uint64_t runtime_address;
	uint64_t size_bytes;
};

struct kernel_lookup;

struct error *kernel_lookup_create(struct kernel_lookup **out);
void kernel_lookup_destroy(struct kernel_lookup *lookup);
bool kernel_lookup_find(struct kernel_lookup *lookup, uint64_t runtime_address,
			struct kernel_symbol *out);

/* Fills in the rest from `text`: "NAME+0xOFFSET/0xSIZE [MODULE]". False if it names no holder. */
bool kernel_symbol_parse(struct kernel_symbol *symbol, uint64_t runtime_address);
