#include "resolve/libs.h"

enum {
	BREAKPAD_ID_BYTES = 16
};

/* A GUID, whose first three fields are little-endian, and an age of 0. */
char *breakpad_id_of(const struct build_id *build_id, const struct object *object)
{
	struct build_id identity = *build_id;
	static const uint8_t order[BREAKPAD_ID_BYTES] = { 3, 2, 1,  0,	5,  4,	7,  6,
							  8, 9, 10, 11, 12, 13, 14, 15 };
	char text[2 * BREAKPAD_ID_BYTES + 2], *end = text;

	if (object && !build_id->size)
		identity = build_id_from_bytes((struct bytes){
			(const uint8_t *)&object->content_hash, sizeof(object->content_hash) });
	for (size_t i = 0; i < BREAKPAD_ID_BYTES; i++)
		end += sprintf(end, "%02X",
			       order[i] < identity.size ? identity.bytes[order[i]] : 0);
	memcpy(end, "0", 2);
	return xstrdup(text);
}

uint32_t add_lib(struct profile *profile, const struct arch *arch, const char *path,
		 const struct build_id *build_id, const struct object *object)
{
	char code_id[BUILD_ID_TEXT_BYTES];
	AUTO_FREE char *breakpad_id = breakpad_id_of(build_id, object);

	build_id_format(build_id, code_id);
	struct profile_lib lib = {
		.name = profile_intern(profile, basename(path)),
		.path = profile_intern(profile, path),
		.arch = profile_intern(profile, arch->name),
		.code_id = profile_intern(profile, build_id->size ? code_id : NULL),
		.breakpad_id = profile_intern(profile, breakpad_id),
		.link_address = object && object->base_virtual_address <= INT32_MAX
					? object->base_virtual_address
					: 0,
	};

	lib.debug_path = lib.path;
	return profile_add_lib(profile, lib);
}

void set_debug_path(struct profile *profile, uint32_t lib, const char *debug_path)
{
	string_id id = profile_intern(profile, debug_path);

	((struct profile_lib *)table_row(&profile->libs, lib))->debug_path = id;
}
