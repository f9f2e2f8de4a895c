#include "runtime/jit/unwind_data.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "unwind/cfi_program.h"

enum {
	/* Code that comes beyond these limits is left to its frame pointers. */
	HELD_LIMIT_BYTES = 1 << 20,
	EH_FRAME_LIMIT_BYTES = 16 << 10,
	/* The rings wait meanwhile, so a long file is caught up with over several samples. */
	RECORDS_AT_ONCE = 512,
	COMPARED_CODE_BYTES = 16,
	UNWIND_FIELDS_BYTES = 24,
};

static size_t held_bytes(const struct jit_unwind_entry *entry)
{
	return 2 * sizeof(*entry) + entry->eh_frame.capacity;
}

static size_t first_ending_after(const struct jit_unwind_data *data, uint64_t address)
{
	const struct jit_unwind_entry *entries = data->entries.items;

	return PARTITION_POINT(i, data->entries.count,
			       entries[i].start + entries[i].size_bytes <= address);
}

/* Takes over the entry. One with no data only ousts those that it overlaps. */
static void place(struct jit_unwind_data *data, struct jit_unwind_entry entry)
{
	entry.size_bytes = MIN(entry.size_bytes, UINT64_MAX - entry.start);
	size_t first = first_ending_after(data, entry.start), past = first;

	for (; past < data->entries.count &&
	       data->entries.items[past].start < entry.start + entry.size_bytes;
	     past++) {
		data->held_bytes -= held_bytes(&data->entries.items[past]);
		vec_free(&data->entries.items[past].eh_frame);
	}
	bool is_kept = entry.size_bytes && entry.eh_frame.count &&
		       data->held_bytes + held_bytes(&entry) <= HELD_LIMIT_BYTES;

	if (is_kept || past > first)
		vec_splice(&data->entries, first, past - first, is_kept);
	if (!is_kept) {
		vec_free(&entry.eh_frame);
		return;
	}
	data->entries.items[first] = entry;
	data->held_bytes += held_bytes(&entry);
}

/* The record holds an .eh_frame and then its .eh_frame_hdr, of which we have no need. */
static struct byte_vec read_eh_frame(struct file_buffer *buffer, const struct dump_record *record)
{
	uint64_t fields_offset = record->offset + DUMP_RECORD_HEADER_BYTES;
	uint64_t data_offset = fields_offset + UNWIND_FIELDS_BYTES;
	struct reader fields = { file_buffer_bytes(buffer, fields_offset, UNWIND_FIELDS_BYTES) };
	uint64_t both_bytes = reader_u64(&fields), size = both_bytes - reader_u64(&fields);
	struct byte_vec copy = { 0 };

	if (!size || size > EH_FRAME_LIMIT_BYTES || data_offset + size > record->end_offset)
		return copy;
	struct bytes bytes = file_buffer_bytes(buffer, data_offset, size);

	vec_append(&copy, bytes.data, bytes.size);
	return copy;
}

static void take_record(struct jit_unwind_data *data, struct file_buffer *buffer,
			const struct dump_record *record)
{
	struct jit_unwind_entry entry = { record->start, record->size_bytes,
					  record->end_offset - record->size_bytes };

	if (record->kind == DUMP_UNWIND_DATA) {
		data->pending = *record;
	} else if (record->kind == DUMP_LOAD) {
		if (data->pending.offset)
			entry.eh_frame = read_eh_frame(buffer, &data->pending);
		data->pending.offset = 0;
		place(data, entry);
	} else if (record->kind == DUMP_MOVE) {
		size_t index = first_ending_after(data, record->former_start);

		if (index < data->entries.count &&
		    data->entries.items[index].start == record->former_start) {
			const struct jit_unwind_entry *former = &data->entries.items[index];

			entry.code_offset = former->code_offset;
			vec_append(&entry.eh_frame, former->eh_frame.items, former->eh_frame.count);
		}
		place(data, entry);
	}
}

/* Takes in the records up to the sample's time. Those without times cannot be placed in it. */
static void catch_up(struct jit_unwind_data *data, const struct jit_unwind_query *query)
{
	CLEANUP(file_buffer_release) struct file_buffer buffer = { query->fd, UINT64_MAX };
	struct dump_cursor *cursor = &data->cursor;
	struct dump_record record;
	struct stat status;

	data->last_query_ns = query->time_ns;
	data->current_until_ns = MAX(query->written_ns, query->time_ns + 1);
	if (fstat(query->fd, &status) || (!cursor->first_offset && !dump_begin(cursor, &buffer)))
		return;
	cursor->file_bytes = cursor->has_times ? status.st_size : 0;
	uint64_t limit = cursor->next_offset + FILE_BUFFER_BYTES;

	for (size_t count = 0; dump_next(cursor, &buffer, &record); count++) {
		if ((int64_t)record.time > query->time_ns || count == RECORDS_AT_ONCE ||
		    record.offset > limit) {
			cursor->next_offset = record.offset;
			data->current_until_ns = (int64_t)record.time;
			return;
		}
		take_record(data, &buffer, &record);
	}
}

/* A writer holds back its last records, so newer code may have the address of an entry. */
static bool is_same_code(const struct jit_unwind_entry *entry, const struct jit_unwind_query *query)
{
	uint64_t offset = query->runtime_address - entry->start;
	uint8_t written[COMPARED_CODE_BYTES];
	size_t size = MIN(MIN(query->code.size, sizeof(written)), entry->size_bytes - offset);

	return !size || (pread(query->fd, written, size, (off_t)(entry->code_offset + offset)) ==
				 (ssize_t)size &&
			 memcmp(written, query->code.data, size) == 0);
}

bool jit_unwind_rule(struct jit_unwind_data *data, const struct jit_unwind_query *query,
		     struct rule *rule)
{
	/* A section's addresses are small, and not 0. */
	enum {
		CODE_ADDRESS = 4096
	};

	if (query->time_ns >= data->current_until_ns && query->time_ns != data->last_query_ns)
		catch_up(data, query);
	size_t index = first_ending_after(data, query->runtime_address);

	if (query->time_ns >= data->current_until_ns || index == data->entries.count ||
	    data->entries.items[index].start > query->runtime_address)
		return false;
	const struct jit_unwind_entry *entry = &data->entries.items[index];
	/* The data is written as if it followed the code, at the next multiple of 8 bytes. */
	CLEANUP(cfi_section_deinit)
	struct cfi_section section = {
		.bytes = { entry->eh_frame.items, entry->eh_frame.count },
		.address = CODE_ADDRESS + roundup(entry->size_bytes, 8),
		.base_virtual_address = entry->start - CODE_ADDRESS,
		.word_size = query->arch->word_size,
	};

	return cfi_rule_at(&section, query->arch,
			   query->runtime_address - section.base_virtual_address,
			   rule) == CFI_FOUND &&
	       is_same_code(entry, query);
}

void jit_unwind_data_deinit(struct jit_unwind_data *data)
{
	vec_for_each(entry, &data->entries)
		vec_free(&entry->eh_frame);
	vec_free(&data->entries);
	*data = (struct jit_unwind_data){ 0 };
}
