#include "symbol/dwarf/lines.h"

#include <limits.h>

#include "symbol/dwarf/ranges.h"
#include "symbol/dwarf/value.h"

struct path_entry {
	struct dw_value name;
	uint64_t directory;
	const char *full_path; /* once it has been needed */
};

struct path_vec VEC_OF(struct path_entry);

struct dw_line_program {
	struct dw_encoding encoding;
	struct bytes bytes;
	struct bytes opcodes; /* empty if the header is damaged */
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	struct bytes operand_counts;
	struct path_vec directories, files;
};

static void read_paths_version_4(struct reader *reader, struct path_vec *paths, bool are_files)
{
	/* Numbers start at 1. Directory 0 is the unit's own. */
	vec_extend(paths, 1);
	for (;;) {
		struct path_entry path = { { DW_FORM_string, reader->offset } };

		if (!*reader_string(reader))
			return;
		if (are_files) {
			path.directory = reader_uleb128(reader);
			reader_uleb128(reader); /* the time */
			reader_uleb128(reader); /* the size */
		}
		vec_push(paths, path);
	}
}

static void read_paths_version_5(struct reader *reader, const struct dw_encoding *encoding,
				 struct path_vec *paths)
{
	uint16_t contents[UINT8_MAX], forms[UINT8_MAX];
	uint8_t column_count = reader_u8(reader);

	for (size_t i = 0; i < column_count; i++) {
		contents[i] = reader_uleb128(reader);
		forms[i] = reader_uleb128(reader);
		if (!dw_form_size(encoding, forms[i]))
			reader_fail(reader);
	}
	for (uint64_t left = reader_uleb128(reader); left && column_count && !reader->failed;
	     left--) {
		struct path_entry *path = vec_extend(paths, 1);

		for (size_t i = 0; i < column_count; i++) {
			struct dw_value value = dw_read_value(reader, encoding, forms[i]);

			if (contents[i] == DW_LNCT_path)
				path->name = value;
			if (contents[i] == DW_LNCT_directory_index)
				path->directory = value.number;
		}
	}
}

static bool read_header(struct dw_line_program *program, struct reader *reader)
{
	struct dw_encoding *encoding = &program->encoding;
	uint64_t start;

	program->bytes = reader->bytes;
	encoding->version = reader_u16(reader);
	if (encoding->version >= 5)
		reader_u16(reader); /* the sizes of addresses and segments */
	start = dw_read_number(reader, encoding->offset_size);
	start += reader->offset;
	program->instruction_size = reader_u8(reader);
	if (encoding->version >= 4)
		reader_u8(reader); /* operations an instruction, which only VLIW machines have */
	reader_u8(reader);	   /* whether rows are statements */
	program->line_base = (int8_t)reader_u8(reader);
	program->line_range = reader_u8(reader);
	program->opcode_base = reader_u8(reader);
	program->operand_counts = reader_take(reader, program->opcode_base - 1);
	if (encoding->version >= 5) {
		read_paths_version_5(reader, encoding, &program->directories);
		read_paths_version_5(reader, encoding, &program->files);
	} else {
		read_paths_version_4(reader, &program->directories, false);
		read_paths_version_4(reader, &program->files, true);
	}
	if (reader->failed || encoding->version < 2 || encoding->version > 5 ||
	    !program->line_range)
		return false;
	program->opcodes = bytes_slice(reader->bytes, start, reader->bytes.size - start);
	return true;
}

static struct dw_line_program *line_program_of(struct dw_unit *unit)
{
	struct dw_value offset = unit->root.fields[DW_LINE_PROGRAM];
	struct dw_line_program *program;
	struct reader section, record;

	if (unit->line_program)
		return unit->line_program;
	program = unit->line_program = xcalloc(1, sizeof(*program));
	if (!offset.form)
		return program;
	program->encoding = unit->encoding;
	section = dw_unit_reader(unit, DW_LINE, offset.number);
	record = dw_read_record(&section, &program->encoding.offset_size);
	if (!dw_file_spend(unit->file, 0) || !read_header(program, &record) ||
	    !dw_file_spend(unit->file, record.offset)) {
		dw_file_report_damage(unit->file, "a line table's header cannot be decoded");
		program->files.count = 0;
	}
	return program;
}

void dw_line_program_destroy(struct dw_line_program *program)
{
	if (!program)
		return;
	vec_free(&program->directories);
	vec_free(&program->files);
	free(program);
}

/* Appends a path's parts, obeying "." and "..", so that units in any directory agree on a header.
 */
static void append_path(char *path, const char *more)
{
	char *end = path + strlen(path);

	if (*more == '/')
		end = stpcpy(path, "/");
	for (size_t length; *more; more += length + (more[length] == '/')) {
		const char *last = basename(path);

		length = strcspn(more, "/");
		if (length == 2 && !memcmp(more, "..", 2) && *last && strcmp(last, "..") != 0) {
			end = path + (last - path) - (last > path + 1);
		} else if (length > 1 || (length == 1 && *more != '.')) {
			if (*last)
				*end++ = '/';
			end = mempcpy(end, more, length);
		}
		*end = '\0';
	}
}

static const char *full_path(struct dw_unit *unit, const struct path_entry *file)
{
	const struct dw_line_program *program = unit->line_program;
	const char *parts[] = { dw_entry_string(&unit->root, DW_DIRECTORY), NULL,
				dw_value_string(unit, program->bytes, file->name) };
	char path[ARRAY_SIZE(parts) * PATH_MAX + 1];

	if (!parts[2])
		return NULL;
	/* From DWARF 5, directory 0 repeats the unit's own, which may be relative. */
	if (file->directory < program->directories.count)
		parts[file->directory ? 1 : 0] =
			dw_value_string(unit, program->bytes,
					program->directories.items[file->directory].name)
				?: file->directory ? NULL
						   : parts[0];
	*path = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (parts[i] && strlen(parts[i]) < PATH_MAX)
			append_path(path, parts[i]);
	}
	return dw_keep_string(unit->file->context, *path ? path : ".");
}

const char *dw_unit_file_path(struct dw_unit *unit, uint64_t number)
{
	struct dw_line_program *program = line_program_of(dw_linked_unit(unit));
	struct path_entry *file;

	if (number >= program->files.count)
		return NULL;
	file = &program->files.items[number];
	if (!file->full_path)
		file->full_path = full_path(dw_linked_unit(unit), file);
	return file->full_path;
}

struct row {
	uint64_t address, file;
	uint32_t line, column;
};

struct line_machine {
	struct dw_unit *unit;
	const struct dw_line_program *program;
	struct reader reader;
	struct row row, previous;
	bool is_in_sequence, is_discarded;

	const uint64_t *addresses;
	struct dw_position *positions;
	size_t count;
	size_t next; /* the first of the addresses that is not below the previous row */
};

/* The previous row holds the addresses up to this one. */
static void emit_row(struct line_machine *machine)
{
	const struct row *previous = &machine->previous;
	uint64_t address = machine->row.address;

	if (!machine->is_in_sequence || address < previous->address) {
		machine->is_in_sequence = true;
		machine->is_discarded |= !dw_is_live_address(machine->unit->file, address);
		machine->next = PARTITION_POINT(i, machine->count, machine->addresses[i] < address);
	}
	for (; !machine->is_discarded && machine->next < machine->count &&
	       machine->addresses[machine->next] < address && dw_file_spend(machine->unit->file, 1);
	     machine->next++) {
		struct dw_position *position = &machine->positions[machine->next];

		if (!position->file)
			*position = (struct dw_position){ dw_unit_file_path(machine->unit,
									    previous->file),
							  previous->line, previous->column };
	}
	machine->previous = machine->row;
}

static void start_sequence(struct line_machine *machine)
{
	machine->row = (struct row){ .file = 1, .line = 1 };
	machine->is_in_sequence = machine->is_discarded = false;
}

static void run_extended(struct line_machine *machine)
{
	uint64_t size = reader_uleb128(&machine->reader);
	struct reader operands = { .bytes = reader_take(&machine->reader, size) };
	uint8_t opcode = reader_u8(&operands);

	if (opcode == DW_LNE_set_address)
		machine->row.address = dw_read_number(&operands, reader_left(&operands));
	if (opcode == DW_LNE_end_sequence) {
		emit_row(machine);
		start_sequence(machine);
	}
}

static void run_standard(struct line_machine *machine, uint8_t opcode)
{
	const struct dw_line_program *program = machine->program;
	struct reader *reader = &machine->reader;
	struct row *row = &machine->row;

	switch (opcode) {
	case DW_LNS_copy:
		emit_row(machine);
		break;
	case DW_LNS_advance_pc:
		row->address += reader_uleb128(reader) * program->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)reader_sleb128(reader);
		break;
	case DW_LNS_set_file:
		row->file = reader_uleb128(reader);
		break;
	case DW_LNS_set_column:
		row->column = reader_uleb128(reader);
		break;
	case DW_LNS_const_add_pc:
		row->address += (UINT8_MAX - program->opcode_base) / program->line_range *
				program->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += reader_u16(reader);
		break;
	default:
		for (size_t i = 0; i < program->operand_counts.data[opcode - 1]; i++)
			reader_uleb128(reader);
	}
}

void dw_unit_find_lines(struct dw_unit *unit, const uint64_t *addresses, size_t count,
			struct dw_position *positions)
{
	const struct dw_line_program *program = line_program_of(unit);
	struct line_machine machine = { unit,
					program,
					{ .bytes = program->opcodes },
					.addresses = addresses,
					.positions = positions,
					.count = count };

	if (!program->line_range || !dw_file_spend(unit->file, program->opcodes.size))
		return;
	start_sequence(&machine);
	while (reader_left(&machine.reader)) {
		uint8_t opcode = reader_u8(&machine.reader), step = opcode - program->opcode_base;

		if (opcode >= program->opcode_base) {
			machine.row.address +=
				step / program->line_range * program->instruction_size;
			machine.row.line += program->line_base + step % program->line_range;
			emit_row(&machine);
		} else if (opcode) {
			run_standard(&machine, opcode);
		} else {
			run_extended(&machine);
		}
	}
	if (machine.reader.failed)
		dw_file_report_damage(unit->file, "a line table is cut short");
}
