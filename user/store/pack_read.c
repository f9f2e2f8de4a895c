/* Reading a pack; see pack.h. */
#include <errno.h>
#include <libdeflate.h>
#include <sys/stat.h>

#include "base/units.h"
#include "store/pack.h"
#include "store/transfer.h"

#define LATEST_BEGIN_NS (INT64_C(1) << 62)

enum {
	INDEX_OFFSET = sizeof(PACK_MAGIC) - 1 + sizeof(struct pack_header),
};

static struct error *read_at(int fd, void *bytes, size_t size_bytes, uint64_t offset)
{
	ssize_t got = pread(fd, bytes, size_bytes, (off_t)offset);

	if (got < 0)
		return error_errno(errno, "reading failed");
	return (size_t)got == size_bytes ? NULL : error_new("it is cut short");
}

static struct error *check_index(const struct pack *pack, uint32_t checksum)
{
	uint32_t own = libdeflate_crc32(0, pack->windows.items,
					pack->windows.count * sizeof(*pack->windows.items));
	bool is_sound =
		libdeflate_crc32(own, pack->parts.items,
				 pack->parts.count * sizeof(*pack->parts.items)) == checksum;
	uint32_t part = PART_WINDOWS;

	vec_for_each(window, &pack->windows) {
		is_sound &= window->part >= part && window->part < pack->parts.count &&
			    (uint64_t)window->begin_unix_ns < LATEST_BEGIN_NS &&
			    (uint64_t)window->length_ns < 365 * NS_PER_DAY;
		part = window->part;
	}
	return is_sound ? NULL : error_new("its index is damaged");
}

struct error *pack_init(struct pack *pack, int fd)
{
	char magic[sizeof(PACK_MAGIC) - 1];
	struct pack_header header;
	struct stat status;

	*pack = (struct pack){ fd };
	TRY(read_at(fd, magic, sizeof(magic), 0));
	if (memcmp(magic, PACK_MAGIC, sizeof(magic)) != 0)
		return error_new("it is damaged, or from a newer Plumbline");
	TRY(read_at(fd, &header, sizeof(header), sizeof(magic)));
	size_t window_bytes = header.window_count * sizeof(struct pack_window);
	size_t part_bytes = header.part_count * sizeof(struct pack_part_entry);

	if (!header.window_count || fstat(fd, &status) ||
	    window_bytes + part_bytes > (size_t)status.st_size)
		return error_new("its index is damaged");
	TRY(read_at(fd, vec_extend(&pack->windows, header.window_count), window_bytes,
		    INDEX_OFFSET));
	TRY(read_at(fd, vec_extend(&pack->parts, header.part_count), part_bytes,
		    INDEX_OFFSET + window_bytes));
	return check_index(pack, header.checksum);
}

static void drop_columns(struct pack *pack)
{
	if (pack->columns)
		columns_deinit(pack->columns);
	free(TAKE(pack->columns));
}

void pack_deinit(struct pack *pack)
{
	closep(&pack->fd);
	vec_free(&pack->windows);
	vec_free(&pack->parts);
	profile_destroy(pack->tables);
	drop_columns(pack);
}

static const char *name_of(uint32_t part)
{
	if (part == PART_TABLES)
		return "its table of names and stacks";
	return part < PART_TABLES ? "its summary" : "a part with windows";
}

static struct error *read_part(const struct pack *pack, uint32_t part, struct byte_vec *bytes)
{
	const struct pack_part_entry *entry = &pack->parts.items[part];
	uint64_t offset = INDEX_OFFSET + pack->windows.count * sizeof(struct pack_window) +
			  pack->parts.count * sizeof(*entry);
	struct stat status;

	for (uint32_t i = 0; i < part; i++)
		offset += pack->parts.items[i].size_bytes;
	if (fstat(pack->fd, &status) || offset + entry->size_bytes > (uint64_t)status.st_size)
		return error_new("it is cut short");
	TRY(read_at(pack->fd, vec_extend(bytes, entry->size_bytes), entry->size_bytes, offset));
	if (libdeflate_crc32(0, bytes->items, bytes->count) != entry->checksum)
		return error_new("%s is damaged", name_of(part));
	return NULL;
}

struct error *pack_check_part(const struct pack *pack, uint32_t part)
{
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };

	return read_part(pack, part, &bytes);
}

static struct error *unpack_part(const struct pack *pack, uint32_t part, struct columns *columns)
{
	CLEANUP(vec_free) struct byte_vec bytes = { 0 };

	TRY(read_part(pack, part, &bytes));
	return error_wrap(columns_unpack(columns, (struct bytes){ bytes.items, bytes.count }),
			  "%s is corrupt", name_of(part));
}

static struct error *outcome_of(const struct columns *columns, uint32_t part)
{
	return columns->failed ? error_new("%s is corrupt", name_of(part)) : NULL;
}

static struct error *read_tables(const struct pack *pack, struct profile **tables)
{
	CLEANUP(columns_deinit) struct columns columns = { 0 };
	CLEANUP(profile_destroyp) struct profile *profile = profile_create();

	TRY(unpack_part(pack, PART_TABLES, &columns));
	transfer_tables(&columns, profile);
	TRY(outcome_of(&columns, PART_TABLES));
	*tables = TAKE(profile);
	return NULL;
}

struct error *pack_read_summary(const struct pack *pack, enum pack_part part,
				struct profile **summary)
{
	CLEANUP(columns_deinit) struct columns columns = { 0 };
	CLEANUP(profile_destroyp) struct profile *profile = NULL;

	TRY(unpack_part(pack, part, &columns));
	if (part == PART_TOTALS) {
		TRY(read_tables(pack, &profile));
	} else {
		profile = profile_create();
		transfer_tables(&columns, profile);
	}
	transfer_tracks(&columns, profile, NULL);
	TRY(outcome_of(&columns, part));
	*summary = TAKE(profile);
	return NULL;
}

static struct profile *read_next_window(struct pack *pack)
{
	struct profile *window = profile_create();
	CLEANUP(row_copier_deinit) struct row_copier copier;

	row_copier_init(&copier, window, pack->tables);
	transfer_tracks(pack->columns, window, &copier);
	pack->next_window++;
	return window;
}

struct error *pack_read_window(struct pack *pack, size_t row, struct profile **window)
{
	const struct pack_window *windows = pack->windows.items;
	const uint32_t part = windows[row].part;

	if (!pack->tables)
		TRY(read_tables(pack, &pack->tables));
	if (!pack->columns || pack->next_window > row ||
	    windows[pack->next_window - 1].part != part) {
		drop_columns(pack);
		pack->columns = xcalloc(1, sizeof(*pack->columns));
		pack->next_window = PARTITION_POINT(i, row, windows[i].part < part);
		struct error *error = unpack_part(pack, part, pack->columns);

		if (error) {
			drop_columns(pack);
			return error;
		}
	}
	while (pack->next_window < row)
		profile_destroy(read_next_window(pack));
	CLEANUP(profile_destroyp) struct profile *profile = read_next_window(pack);

	TRY(outcome_of(pack->columns, part));
	*window = TAKE(profile);
	return NULL;
}
