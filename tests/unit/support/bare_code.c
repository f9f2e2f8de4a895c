#include "bare_code.h"

#include <errno.h>
#include <fcntl.h>

static const uint8_t *segment_bytes(const struct code_view *view, uint64_t address, size_t *size,
				    bool is_code)
{
	const struct object *object = ((const struct bare_code *)view)->object;
	uint64_t relative_address = address - object->base_virtual_address;
	const struct object_segment *segment = object_segment_at(object, relative_address);

	if (!segment || (is_code ? !segment->is_executable : segment->is_writable))
		return NULL;

	struct bytes bytes = object_bytes_at(object, relative_address);

	*size = bytes.size;
	return bytes.data;
}

static const uint8_t *bytes_at(const struct code_view *view, uint64_t address, size_t *size)
{
	return segment_bytes(view, address, size, true);
}

static const uint8_t *data_at(const struct code_view *view, uint64_t address, size_t *size)
{
	return segment_bytes(view, address, size, false);
}

struct bare_code bare_code_of(const struct object *object)
{
	return (struct bare_code){ { .bytes_at = bytes_at, .data_at = data_at }, object };
}

struct error *open_object_at(const char *path, struct object **out)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? error_errno(errno, "cannot open %s", path) : object_open(fd, path, out);
}
