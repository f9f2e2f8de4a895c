/*
 * Prepares a session file for libcyaml, which knows no line numbers and one spelling of each shape.
 * The outline checks keys and shapes, notes where everything stands, and writes the file again with
 * aliases expanded, empty values left out, and each list as a list of texts.
 */
#pragma once

#include "settings/catalog.h"
#include "settings/yaml_file.h"

struct outline {
	struct byte_vec plain_yaml;
	unsigned int key_lines[SETTING_COUNT]; /* 0 for a setting that is not given */
	struct u32_vec item_lines[SETTING_COUNT];
	bool has_continuous;
};

/* Fills in a zeroed `outline`. */
struct error *outline_read(struct outline *outline, struct yaml_file *file);
void outline_deinit(struct outline *outline);
