#include "codec/slabs.h"

#define MAGIC "\xdc\xdfJSLB\x01"

enum {
	CONTAINER_VERSION = 1,
	ALIGNMENT_BYTES = 8,
};

struct header {
	char magic[sizeof(MAGIC)];
	uint32_t version;
	uint32_t slab_count;
	uint32_t root;
};

struct directory_entry {
	uint32_t type;
	uint32_t file_offset;
	uint32_t size_bytes;
};

size_t slab_element_bytes(enum slab_type type)
{
	static const uint8_t sizes[] = { 1, 1, 2, 2, 4, 4, 4, 8, 8, 8, [SLAB_JSON] = 1 };

	return sizes[type];
}

static size_t padding_bytes(size_t file_offset)
{
	return -file_offset % ALIGNMENT_BYTES;
}

static int compare_roles(const void *a, const void *b)
{
	const struct slab *left = *(const struct slab *const *)a;
	const struct slab *right = *(const struct slab *const *)b;

	return COMPARE(left->type, right->type) ?: strcmp(left->role, right->role) ?: COMPARE(left, right);
}

struct error *slabs_write(const struct slab_vec *slabs, struct sink *sink)
{
	static const char zeros[ALIGNMENT_BYTES];
	struct header header = { MAGIC, CONTAINER_VERSION, slabs->count, slabs->count - 1 };
	AUTO_FREE struct directory_entry *directory = xcalloc(slabs->count, sizeof(*directory));
	CLEANUP(vec_free) VEC(const struct slab *) layout = { 0 };
	size_t end = sizeof(header) + slabs->count * sizeof(*directory);

	vec_for_each(slab, slabs)
		vec_push(&layout, slab);
	vec_sort(&layout, compare_roles);
	vec_for_each(slab, &layout) {
		end += padding_bytes(end);
		directory[*slab - slabs->items] =
			(struct directory_entry){ (*slab)->type, end, (*slab)->bytes.size };
		end += (*slab)->bytes.size;
	}
	if (end > UINT32_MAX)
		return error_new(
			"the format holds at most 4 GiB; keep a shorter time or fewer processes");
	sink_write(sink, &header, sizeof(header));
	sink_write(sink, directory, slabs->count * sizeof(*directory));
	vec_for_each(slab, &layout) {
		sink_expect_digits(sink, (*slab)->type == SLAB_JSON &&
						 strcmp((*slab)->role, "samples") == 0);
		sink_write(sink, zeros, padding_bytes(sink_size_bytes(sink)));
		sink_write(sink, (*slab)->bytes.data, (*slab)->bytes.size);
	}
	return NULL;
}

bool slabs_recognise(struct bytes start_of_file)
{
	return start_of_file.size >= sizeof(MAGIC) &&
	       memcmp(start_of_file.data, MAGIC, sizeof(MAGIC)) == 0;
}

struct error *slabs_parse(struct bytes file, struct slab_vec *slabs, uint32_t *root)
{
	struct reader reader = { .bytes = file };
	struct header header;
	size_t total_bytes = 0;

	reader_copy(&reader, &header, sizeof(header));
	if (!reader.failed && header.version != CONTAINER_VERSION)
		return error_new("its container has version %u, and this Plumbline reads version "
				 "%d; upgrade Plumbline",
				 header.version, CONTAINER_VERSION);
	if (reader.failed ||
	    header.slab_count > reader_left(&reader) / sizeof(struct directory_entry))
		return error_new("it is truncated: its list of slabs is incomplete");
	for (uint32_t i = 0; i < header.slab_count; i++) {
		struct directory_entry entry;

		reader_copy(&reader, &entry, sizeof(entry));
		if (entry.type > SLAB_JSON)
			return error_new("slab %u has the unknown type %u", i, entry.type);
		if ((entry.file_offset | entry.size_bytes) % slab_element_bytes(entry.type))
			return error_new("slab %u is misaligned", i);
		if ((uint64_t)entry.file_offset + entry.size_bytes > file.size)
			return error_new("it is truncated: slab %u lies past its end", i);
		total_bytes += entry.size_bytes;
		vec_push(slabs, (struct slab){ entry.type, bytes_slice(file, entry.file_offset,
								       entry.size_bytes) });
	}
	if (total_bytes > file.size)
		return error_new("its slabs overlap");
	if (header.root >= slabs->count || slabs->items[header.root].type != SLAB_JSON)
		return error_new("its root, slab %u, is missing or is not JSON", header.root);
	*root = header.root;
	return NULL;
}
