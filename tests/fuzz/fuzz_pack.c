/*
 * The reader of packs. Checksums would stop almost every input, so each is also taken as a list of
 * edits to the columns of a sound pack. What is accepted is used as a query would use it.
 */
#include "fuzz.h"

#include <sys/mman.h>

#include "../unit/support/synthetic.h"
#include "format/format.h"
#include "profile/totals.h"
#include "store/joiner.h"
#include "store/pack.h"
#include "store/transfer.h"

struct edit {
	uint8_t column, byte;
	uint16_t offset;
};

static void use(struct profile *profile)
{
	CLEANUP(totals_destroyp)
	struct totals *totals = totals_create((struct totals_options){ .keeps_markers = true });
	CLEANUP(joiner_deinit) struct joiner joiner = { 0 };
	CLEANUP(vec_free) struct byte_vec file = { 0 };

	error_destroy(totals_add(totals, profile));
	error_destroy(output_encode(profile, ".jslb", &file));
	error_destroy(joiner_add(&joiner, profile, NS_PER_MS, INT64_MAX));
	profile_destroy(profile);
}

static void read_as_file(const uint8_t *data, size_t size)
{
	CLEANUP(pack_deinit) struct pack pack;
	int fd = memfd_create("pack", 0);
	struct profile *profile;

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	CLEANUP(error_destroyp) struct error *error = pack_init(&pack, fd);

	for (size_t i = 0; !error && i < PART_TABLES + pack.windows.count; i++) {
		error = i < PART_TABLES ? pack_read_summary(&pack, i, &profile)
					: pack_read_window(&pack, i - PART_TABLES, &profile);
		if (!error)
			use(profile);
	}
}

static void read_as_edits(struct reader edits)
{
	CLEANUP(profile_destroyp)
	struct profile *profile = synthetic_profile((struct synthetic_options){ 1, 40 });
	CLEANUP(columns_deinit) struct columns columns = { 0 };

	transfer_tables(&columns, profile);
	transfer_tracks(&columns, profile, NULL);
	while (reader_left(&edits) >= sizeof(struct edit)) {
		struct edit edit;

		reader_copy(&edits, &edit, sizeof(edit));
		struct byte_vec *column = &columns.data[edit.column % COLUMN_LIMIT];
		size_t offset = edit.offset % (column->count + 1);

		if (offset == column->count || edit.column > INT8_MAX)
			vec_splice(column, offset, 0, 1);
		column->items[offset] = edit.byte;
	}
	columns.is_reading = true;
	profile_destroy(profile);
	profile = profile_create();
	transfer_tables(&columns, profile);
	if (!columns.failed)
		transfer_tracks(&columns, profile, NULL);
	if (!columns.failed)
		use(TAKE(profile));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(columns_deinit) struct columns columns = { 0 };

	read_as_file(data, size);
	read_as_edits((struct reader){ { data, size } });
	error_destroy(columns_unpack(&columns, (struct bytes){ data, size }));
	return 0;
}
