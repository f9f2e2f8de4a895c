#include "codec/columns.h"

#include <zstd.h>

enum {
	UNPACKED_LIMIT_BYTES = 256 << 20,
	LEVEL = 10, /* with tables this small, 16 takes four times as long and is no smaller */
	/* The level's own tables would take 30 MiB. */
	WINDOW_LOG = 21,
	TABLE_LOG = 17,
};

DEFINE_CLEANUP(ZSTD_CCtx *, ZSTD_freeCCtx)
DEFINE_CLEANUP(ZSTD_DCtx *, ZSTD_freeDCtx)

void columns_deinit(struct columns *columns)
{
	for (size_t i = 0; i < COLUMN_LIMIT; i++)
		vec_free(&columns->data[i]);
}

size_t columns_size_bytes(const struct columns *columns)
{
	size_t size_bytes = 0;

	for (size_t i = 0; i < COLUMN_LIMIT; i++)
		size_bytes += columns->data[i].count;
	return size_bytes;
}

static void put_leb128(struct byte_vec *bytes, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vec_push(bytes, value | 0x80);
	vec_push(bytes, value);
}

/* A column is its size and, unless that is 0, a zstd frame. */
struct error *columns_pack(struct columns *columns, struct byte_vec *packed)
{
	CLEANUP(ZSTD_freeCCtxp) ZSTD_CCtx *zstd = ZSTD_createCCtx();

	if (!zstd || columns_size_bytes(columns) > UNPACKED_LIMIT_BYTES)
		return error_new("it is too large to compress");
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, WINDOW_LOG);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, TABLE_LOG);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_chainLog, TABLE_LOG);
	for (size_t i = 0; i < COLUMN_LIMIT; i++) {
		struct byte_vec *column = &columns->data[i];
		size_t room_bytes = ZSTD_compressBound(column->count);

		put_leb128(packed, column->count);
		if (!column->count)
			continue;
		vec_reserve(packed, room_bytes);
		size_t size_bytes = ZSTD_compress2(zstd, packed->items + packed->count, room_bytes,
						   column->items, column->count);

		if (ZSTD_isError(size_bytes))
			return error_new("cannot compress: %s", ZSTD_getErrorName(size_bytes));
		packed->count += size_bytes;
		vec_free(column);
	}
	return NULL;
}

struct error *columns_unpack(struct columns *columns, struct bytes packed)
{
	CLEANUP(ZSTD_freeDCtxp) ZSTD_DCtx *zstd = ZSTD_createDCtx();
	struct reader reader = { packed };
	size_t left_bytes = UNPACKED_LIMIT_BYTES;

	columns->is_reading = true;
	for (size_t i = 0; i < COLUMN_LIMIT && reader_left(&reader); i++) {
		uint64_t size_bytes = reader_uleb128(&reader);

		if (!size_bytes)
			continue;
		struct bytes frame = reader_take(
			&reader, ZSTD_findFrameCompressedSize(packed.data + reader.offset,
							      reader_left(&reader)));

		if (!zstd || reader.failed || size_bytes > left_bytes)
			return error_new("a column has an impossible size");
		left_bytes -= size_bytes;
		vec_reserve(&columns->data[i], size_bytes);
		if (ZSTD_decompressDCtx(zstd, columns->data[i].items, size_bytes, frame.data,
					frame.size) != size_bytes)
			return error_new("a column cannot be decompressed");
		columns->data[i].count = size_bytes;
	}
	return NULL;
}

static struct reader reader_of(const struct columns *columns, unsigned int column)
{
	return (struct reader){ { columns->data[column].items, columns->data[column].count },
				columns->offsets[column] };
}

static void advance(struct columns *columns, unsigned int column, const struct reader *reader)
{
	columns->offsets[column] = reader->offset;
	columns->failed |= reader->failed;
}

uint64_t column_number(struct columns *columns, unsigned int column, uint64_t value)
{
	if (!columns->is_reading) {
		put_leb128(&columns->data[column], value);
		return value;
	}
	struct reader reader = reader_of(columns, column);

	value = reader_uleb128(&reader);
	advance(columns, column, &reader);
	return value;
}

static void pass_bytes(struct columns *columns, unsigned int column, void *bytes, size_t size_bytes)
{
	if (!columns->is_reading) {
		vec_append(&columns->data[column], bytes, size_bytes);
		return;
	}
	struct reader reader = reader_of(columns, column);

	reader_copy(&reader, bytes, size_bytes);
	advance(columns, column, &reader);
}

static uint64_t without_sign(int64_t value)
{
	return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static uint64_t with_sign(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}

/* The number of steps plus one; or 0, and then the distance itself. */
int64_t column_near(struct columns *columns, unsigned int column, int64_t value, int64_t base,
		    int64_t step)
{
	int64_t distance = columns->is_reading ? 0 : (int64_t)((uint64_t)value - (uint64_t)base);
	uint64_t code = column_number(
		columns, column,
		columns->is_reading || distance % step ? 0 : without_sign(distance / step) + 1);

	if (code)
		return (int64_t)(base + with_sign(code - 1) * step);
	return (int64_t)(base + with_sign(column_number(columns, column, without_sign(distance))));
}

uint64_t column_wide(struct columns *columns, unsigned int column, uint64_t value)
{
	uint8_t last = value;

	pass_bytes(columns, column + 1, &last, 1);
	return column_number(columns, column, value >> 8) << 8 | last;
}

uint64_t column_bits(struct columns *columns, unsigned int column, uint64_t value)
{
	pass_bytes(columns, column, &value, sizeof(value));
	return value;
}

const char *column_text(struct columns *columns, unsigned int column, const char *text)
{
	if (!columns->is_reading) {
		vec_append(&columns->data[column], text, strlen(text) + 1);
		return text;
	}
	struct reader reader = reader_of(columns, column);

	text = reader_string(&reader);
	advance(columns, column, &reader);
	return text;
}
