#include "object/section_data.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include "base/text.h"

enum {
	COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which glibc 2.36 lacks */
	/* Debug information shrinks about fourfold. Far more than that is a trap for our memory. */
	EXPANSION_LIMIT = 64,
	EXPANSION_ALLOWANCE_BYTES = 16 << 20,
	XZ_MEMORY_LIMIT_BYTES = 128 << 20,
};

static uint64_t expansion_limit_bytes(struct bytes packed)
{
	return EXPANSION_ALLOWANCE_BYTES + EXPANSION_LIMIT * packed.size;
}

static bool inflate_exactly(struct bytes packed, uint8_t *out, size_t size_bytes)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	bool is_whole = decompressor &&
			libdeflate_zlib_decompress(decompressor, packed.data, packed.size, out,
						   size_bytes, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(decompressor);
	return is_whole;
}

static struct error *decompress(struct section_data *data, struct reader *reader, uint32_t method,
				uint64_t size_bytes)
{
	struct bytes packed = reader_take(reader, reader_left(reader));
	AUTO_FREE uint8_t *out = NULL;

	if (method != ELFCOMPRESS_ZLIB && method != COMPRESSION_ZSTD)
		return error_new("it is compressed by an unknown method (%u)", method);
	if (!packed.size || size_bytes > expansion_limit_bytes(packed) ||
	    !(out = malloc(size_bytes + 1)))
		return error_new("its size is out of all proportion");
	if (method == ELFCOMPRESS_ZLIB
		    ? !inflate_exactly(packed, out, size_bytes)
		    : ZSTD_decompress(out, size_bytes, packed.data, packed.size) != size_bytes)
		return error_new("its compressed data is damaged");
	data->bytes = (struct bytes){ out, size_bytes };
	data->allocation = TAKE(out);
	return NULL;
}

static bool find_section(const struct object *object, const char *name,
			 struct object_section *section)
{
	AUTO_FREE char *older_name = xasprintf(".z%s", name + 1);

	return object_find_section(object, name, section) ||
	       object_find_section(object, older_name, section);
}

static struct error *read_section(struct section_data *data, const struct object *object,
				  const struct object_section *section)
{
	struct reader reader = { .bytes = section->bytes };
	Elf64_Chdr wide;
	Elf32_Chdr narrow;

	/* gelf_getchdr() would have read the whole section, and at the file's opening. */
	if (section->is_compressed && object->is_64_bit) {
		reader_copy(&reader, &wide, sizeof(wide));
		return decompress(data, &reader, wide.ch_type, wide.ch_size);
	}
	if (section->is_compressed) {
		reader_copy(&reader, &narrow, sizeof(narrow));
		return decompress(data, &reader, narrow.ch_type, narrow.ch_size);
	}
	if (text_starts_with(section->name, ".zdebug")) {
		reader_take(&reader, strlen("ZLIB"));
		return decompress(data, &reader, ELFCOMPRESS_ZLIB, be64toh(reader_u64(&reader)));
	}
	data->bytes = section->bytes;
	return NULL;
}

struct error *section_data_init(struct section_data *data, const struct object *object,
				const char *name)
{
	struct object_section section;

	*data = (struct section_data){ 0 };
	if (!find_section(object, name, &section))
		return NULL;
	return error_wrap(read_section(data, object, &section), "%s: section %s", object->path,
			  name);
}

void section_data_deinit(struct section_data *data)
{
	free(data->allocation);
	*data = (struct section_data){ 0 };
}

bool section_data_exists(const struct object *object, const char *name)
{
	struct object_section section;

	return find_section(object, name, &section);
}

struct error *mini_debug_info_open(const struct object *object, struct object **out)
{
	CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
	CLEANUP(vec_free) struct byte_vec image = { 0 };
	struct object_section section;
	lzma_ret result;

	*out = NULL;
	if (!object_find_section(object, ".gnu_debugdata", &section))
		return NULL;
	result = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT_BYTES, 0);
	stream.next_in = section.bytes.data;
	stream.avail_in = section.bytes.size;
	while (result == LZMA_OK && image.count < expansion_limit_bytes(section.bytes)) {
		vec_reserve(&image, section.bytes.size);
		stream.next_out = image.items + image.count;
		stream.avail_out = image.capacity - image.count;
		result = lzma_code(&stream, LZMA_FINISH);
		image.count = stream.total_out;
	}
	if (result != LZMA_STREAM_END)
		return error_new("%s: section .gnu_debugdata is damaged", object->path);
	return object_from_memory((struct bytes){ image.items, image.count }, object->path, out);
}
