#include "runtime/v8/heap.h"

#include <sys/param.h>
#include <unistr.h>

enum {
	ARRAY_LENGTH = 8,
	ARRAY_ELEMENTS = 16,
	ARRAY_LIMIT_BYTES = 1 << 20,
	STRING_DEPTH_LIMIT = 32,
	NAME_LIMIT = 1024,
};

static bool read_bytes(struct v8_heap *heap, uint64_t object, int64_t offset, void *out,
		       size_t size_bytes)
{
	uint64_t start = object - V8_OBJECT_TAG;
	/* The next page may be absent. */
	size_t copy_bytes = MIN(V8_COPY_BYTES, MEMORY_PAGE_BYTES - start % MEMORY_PAGE_BYTES);
	size_t slot = v8_hash(0, object) % V8_COPY_COUNT;

	if ((uint64_t)offset > copy_bytes || size_bytes > copy_bytes - offset)
		return process_memory_read(heap->memory, start + offset, out, size_bytes);
	if (heap->copied[slot] != object) {
		heap->copied[slot] = 0;
		if (!process_memory_read(heap->memory, start, heap->copies[slot], copy_bytes))
			return false;
		heap->copied[slot] = object;
	}
	memcpy(out, heap->copies[slot] + offset, size_bytes);
	return true;
}

bool v8_read(struct v8_heap *heap, uint64_t object, int64_t offset, void *out, size_t size_bytes)
{
	if (v8_is_object(object) && (heap->read_bytes += size_bytes) <= V8_READ_LIMIT_BYTES &&
	    read_bytes(heap, object, offset, out, size_bytes))
		return true;
	heap->failure_count += v8_is_object(object);
	memset(out, 0, size_bytes);
	return false;
}

uint64_t v8_field(struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	uint64_t word;

	v8_read(heap, object, (int64_t)offset, &word, sizeof(word));
	return word;
}

uint64_t v8_element(struct v8_heap *heap, uint64_t array, uint32_t index)
{
	return v8_field(heap, array, ARRAY_ELEMENTS + index * sizeof(uint64_t));
}

uint32_t v8_type(struct v8_heap *heap, uint64_t object)
{
	uint64_t map = v8_field(heap, object, 0);
	uint16_t type;

	/* An object that has been moved holds its new address instead, with no tag. */
	heap->failure_count += v8_is_object(object) && !v8_is_object(map);
	return v8_read(heap, map, V8_MAP_TYPE, &type, sizeof(type)) ? type : V8_NO_TYPE;
}

struct byte_vec v8_bytes(struct v8_heap *heap, uint64_t array, uint32_t start)
{
	uint32_t size = v8_integer(v8_field(heap, array, ARRAY_LENGTH));
	struct byte_vec bytes = { 0 };

	if (size && size <= ARRAY_LIMIT_BYTES &&
	    !v8_read(heap, array, start, vec_extend(&bytes, size), size))
		vec_free(&bytes);
	return bytes;
}

uint32_t v8_string_length(struct v8_heap *heap, uint64_t string)
{
	uint32_t length = 0;

	if (v8_type(heap, string) < V8_FIRST_OTHER_TYPE)
		v8_read(heap, string, V8_STRING_LENGTH, &length, sizeof(length));
	return length;
}

static bool read_characters(struct v8_heap *heap, uint32_t type, uint64_t runtime_address,
			    uint32_t from, uint32_t count, uint16_t *out)
{
	uint64_t width = type & V8_IS_ONE_BYTE ? 1 : 2, skew = runtime_address % sizeof(uint64_t);

	if (!v8_read(heap, runtime_address - skew + V8_OBJECT_TAG, (int64_t)(skew + from * width),
		     out, count * width))
		return false;
	for (size_t i = width == 1 ? count : 0; i-- > 0;)
		out[i] = ((const uint8_t *)out)[i];
	return true;
}

static bool read_part(struct v8_heap *heap, uint64_t string, uint32_t from, uint32_t count,
		      uint16_t *out, uint32_t depth)
{
	if (!count)
		return true;
	uint32_t type = v8_type(heap, string);

	if (type >= V8_FIRST_OTHER_TYPE || depth++ == STRING_DEPTH_LIMIT)
		return false;
	if ((type & V8_FORM_MASK) == V8_FLAT)
		return read_characters(heap, type, string - V8_OBJECT_TAG + V8_STRING_FIRST, from,
				       count, out);
	uint64_t first = v8_field(heap, string, V8_STRING_FIRST);
	uint64_t second = v8_field(heap, string, V8_STRING_SECOND);

	switch (type & V8_FORM_MASK) {
	case V8_EXTERNAL:
		return !(type & V8_LACKS_DATA_POINTER) &&
		       read_characters(heap, type, second, from, count, out);
	case V8_SLICED:
		return read_part(heap, first, from + v8_integer(second), count, out, depth);
	case V8_FORWARDED:
		return read_part(heap, first, from, count, out, depth);
	case V8_JOINED: {
		uint32_t seam = v8_string_length(heap, first);
		uint32_t head = from < seam ? MIN(count, seam - from) : 0;

		return read_part(heap, first, from, head, out, depth) &&
		       read_part(heap, second, from + head - seam, count - head, out + head, depth);
	}
	default:
		return false;
	}
}

bool v8_string_part(struct v8_heap *heap, uint64_t string, uint32_t from, uint32_t count,
		    uint16_t *out)
{
	return read_part(heap, string, from, count, out, 0);
}

static char *utf8_of(const uint16_t *units, uint32_t count)
{
	uint8_t text[3 * NAME_LIMIT + 1];
	int size = 0;

	for (uint32_t at = 0; at < count;) {
		ucs4_t character;

		at += u16_mbtouc(&character, units + at, count - at);
		size += u8_uctomb(text + size, character ?: 0xfffd, (int)sizeof(text) - size);
	}
	return count ? xstrndup((const char *)text, size) : NULL;
}

char *v8_string(struct v8_heap *heap, uint64_t string)
{
	uint32_t length = v8_string_length(heap, string), count = MIN(length, NAME_LIMIT);
	uint16_t units[NAME_LIMIT];

	return v8_string_part(heap, string, 0, count, units) ? utf8_of(units, count) : NULL;
}

char *v8_sketched_string(const struct v8_sketch_text *text)
{
	struct reader reader = { { text->bytes, sizeof(text->bytes) } };
	uint32_t count = MIN(text->length, V8_SKETCH_TEXT_BYTES);
	uint16_t units[V8_SKETCH_TEXT_BYTES];

	for (uint32_t i = 0; i < count; i++)
		units[i] = text->is_one_byte ? reader_u8(&reader) : reader_u16(&reader);
	return utf8_of(units, count);
}
