/* HotSpot's compressed numbers and line tables, and the spelling of its symbols. */
#pragma once

#include "base/reader.h"

/* UNSIGNED5, which avoids the byte 0 from Java 20 on. */
uint32_t jvm_read_number(struct reader *reader, uint32_t version);
/* The line of a bytecode index, or 0. `size_bytes`, if not NULL, gets the size of the table. */
uint32_t jvm_line_at(struct bytes table, uint32_t version, uint32_t index, size_t *size_bytes);

/* Results are allocated. "java.util.Map.put(java.lang.Object, int[])", as in the JVM's perf map. */
char *jvm_method_name(const char *class, const char *name, const char *signature);
/* "java/util/Map.java" */
char *jvm_source_path(const char *class, const char *file);
/* Turns the JVM's modified UTF-8, which encodes each half of a surrogate pair, into UTF-8. */
void jvm_join_surrogates(char *text);
