#include "object/object.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "base/table.h"
#include "object/contents.h"
#include "object/file_map.h"

enum {
	HEAD_BYTES = 4096,
	/* A larger file with no build id is known by samples and its modification time. */
	WHOLE_HASH_LIMIT_BYTES = 8 << 20,
	HASH_SAMPLES = 32,
};

enum {
	GO_BUILD_ID_NOTE = 4
};

struct owned_object {
	struct object object;
	atomic_size_t references;
	struct file_map map;
	struct bytes build_id_note;
	uint64_t fingerprint; /* of the bytes as they were when opened */
};

static struct owned_object *owned(const struct object *object)
{
	return (struct owned_object *)object;
}

struct build_id build_id_from_bytes(struct bytes bytes)
{
	struct build_id id = { .size = MIN(bytes.size, BUILD_ID_LIMIT_BYTES) };

	if (id.size)
		memcpy(id.bytes, bytes.data, id.size);
	return id;
}

void build_id_format(const struct build_id *id, char text[BUILD_ID_TEXT_BYTES])
{
	*text = '\0';
	for (size_t i = 0; i < id->size; i++)
		sprintf(text + 2 * i, "%02x", id->bytes[i]);
}

static uint64_t hash_more(uint64_t hash, const void *bytes, size_t size_bytes)
{
	uint64_t pair[] = { hash, hash_bytes(bytes, size_bytes) };

	return hash_bytes(pair, sizeof(pair));
}

/* Hashes as little as will change when another program is written over the file. */
static uint64_t fingerprint(const struct owned_object *self)
{
	struct bytes file = self->object.file, note = self->build_id_note;
	uint64_t hash = hash_bytes(file.data, MIN(file.size, HEAD_BYTES));

	if (note.size)
		return hash_more(hash, note.data, note.size);
	if (file.size <= WHOLE_HASH_LIMIT_BYTES)
		return hash_bytes(file.data, file.size);
	for (size_t i = 1; i <= HASH_SAMPLES; i++)
		hash = hash_more(hash, file.data + file.size / HASH_SAMPLES * i - HEAD_BYTES,
				 HEAD_BYTES);
	return hash;
}

bool object_find_section(const struct object *object, const char *name, struct object_section *out)
{
	vec_for_each(section, &object->sections) {
		if (section->bytes.size && strcmp(section->name, name) == 0) {
			*out = *section;
			return true;
		}
	}
	*out = (struct object_section){ 0 };
	return false;
}

struct bytes object_find_note(const struct object *object, const char *owner, uint32_t type)
{
	vec_for_each(note, &object->notes)
		if (note->type == type && strcmp(note->owner, owner) == 0)
			return note->contents;
	return (struct bytes){ 0 };
}

/*
 * A large file's fingerprint leaves most of it out. Go's own id, unless a build tool has replaced
 * it with a fixed word, ends in a hash of the whole and so holds for copies too.
 */
static uint64_t hash_without_build_id(const struct owned_object *self, struct timespec modified)
{
	struct bytes go_id = object_find_note(&self->object, "Go", GO_BUILD_ID_NOTE);

	if (self->object.file.size <= WHOLE_HASH_LIMIT_BYTES)
		return self->fingerprint;
	if (go_id.size && memchr(go_id.data, '/', go_id.size))
		return hash_more(self->fingerprint, go_id.data, go_id.size);
	return hash_more(self->fingerprint, &modified, sizeof(modified));
}

/* Takes over `map`. */
static struct error *create(struct file_map map, int fd, const char *path, struct timespec modified,
			    struct object **out)
{
	static atomic_uint_least64_t last_serial;
	struct owned_object *self = xcalloc(1, sizeof(*self));
	CLEANUP(object_unrefp) struct object *object = &self->object;

	self->references = 1;
	self->map = map;
	object->serial = ++last_serial;
	object->path = xstrdup(path);
	object->file = map.bytes;
	TRY(error_wrap(contents_read(object, map.guard ? fd : -1), "%s", path));
	self->build_id_note = object_find_note(object, "GNU", NT_GNU_BUILD_ID);
	object->build_id = build_id_from_bytes(self->build_id_note);
	self->fingerprint = fingerprint(self);
	if (!object->build_id.size)
		object->content_hash = hash_without_build_id(self, modified) | 1;
	*out = TAKE(object);
	return NULL;
}

struct error *object_open(int fd, const char *path, struct object **out)
{
	struct file_map map;
	struct stat status;

	if (fstat(fd, &status) != 0)
		return error_errno(errno, "%s", path);
	if (!S_ISREG(status.st_mode))
		return error_new("%s: it is not a regular file", path);
	TRY(error_wrap(file_map_init(&map, fd, &status), "%s", path));
	return create(map, fd, path, status.st_mtim, out);
}

struct error *object_from_memory(struct bytes image, const char *path, struct object **out)
{
	struct file_map map;

	file_map_init_copy(&map, image);
	return create(map, -1, path, (struct timespec){ 0 }, out);
}

struct error *object_open_vdso(struct object **out)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct bytes image = { (const uint8_t *)header };

	if (!header)
		return error_new("this kernel maps no vDSO");
	/* The section headers come last. */
	image.size = header->e_shoff + header->e_shnum * header->e_shentsize;
	return object_from_memory(image, "[vdso]", out);
}

struct object *object_ref(struct object *object)
{
	owned(object)->references++;
	return object;
}

void object_unref(struct object *object)
{
	if (!object || --owned(object)->references)
		return;
	for (size_t i = 0; i < ATTACHED_FILE_COUNT; i++)
		object_unref(object->attached[i]);
	file_map_deinit(&owned(object)->map);
	contents_free(object);
	free(object->path);
	free(object);
}

bool object_is_unshared(const struct object *object)
{
	return owned(object)->references == 1;
}

bool object_is_intact(const struct object *object)
{
	const struct owned_object *self = owned(object);

	if (!self->map.guard)
		return true;
	/* If the file has shrunk, reading its last byte makes the map fault. */
	(void)*(const volatile uint8_t *)&object->file.data[object->file.size - 1];
	return fingerprint(self) == self->fingerprint && !file_map_has_faulted(&self->map);
}

void object_release_pages(const struct object *object)
{
	file_map_release_pages(&owned(object)->map);
}

const struct object_segment *object_segment_at(const struct object *object,
					       uint64_t relative_address)
{
	for (size_t i = 0; i < object->segment_count; i++) {
		const struct object_segment *segment = &object->segments[i];

		if (relative_address - segment->relative_address < segment->bytes.size)
			return segment;
	}
	return NULL;
}

struct bytes object_bytes_at(const struct object *object, uint64_t relative_address)
{
	const struct object_segment *segment = object_segment_at(object, relative_address);
	uint64_t offset;

	if (!segment)
		return (struct bytes){ 0 };
	offset = relative_address - segment->relative_address;
	return bytes_slice(segment->bytes, offset, segment->bytes.size - offset);
}

/*
 * How likely it is that file bytes [start, end) were mapped for this segment; 0 if they cannot have
 * been. Segments may share a page of the file, which is then mapped once for each, so overlap alone
 * does not tell. A loader's mapping starts and ends on the pages where its segment does.
 */
static unsigned int mapping_fit(const struct object_segment *segment, uint64_t start, uint64_t end)
{
	uint64_t page_size = getpagesize();
	uint64_t segment_start = segment->file_offset;
	uint64_t segment_end = segment_start + segment->bytes.size;

	if (!segment->bytes.size || segment_end <= start || segment_start >= end)
		return 0;
	return 1 + 16 * segment->is_executable + 8 * (segment_start < start + page_size) +
	       4 * (segment_start / page_size == start / page_size) +
	       2 * ((segment_end - 1) / page_size == (end - 1) / page_size);
}

bool object_mapping_address(const struct object *object, uint64_t file_offset, uint64_t size_bytes,
			    uint64_t *relative_address)
{
	unsigned int best_fit = 0;

	for (size_t i = 0; i < object->segment_count; i++) {
		const struct object_segment *segment = &object->segments[i];
		unsigned int fit = mapping_fit(segment, file_offset, file_offset + size_bytes);

		if (fit > best_fit) {
			best_fit = fit;
			*relative_address =
				segment->relative_address + file_offset - segment->file_offset;
		}
	}
	return best_fit;
}
