#include "runtime/hotspot/encoding.h"

#include "base/vec.h"

enum {
	LAST_BYTE_BELOW = 192,
	LINE_ESCAPE = 0xff,
};

uint32_t jvm_read_number(struct reader *reader, uint32_t version)
{
	uint32_t sum = 0;

	for (unsigned int i = 0; i < 5; i++) {
		uint32_t byte = reader_u8(reader);

		sum += (byte - (version >= 20)) << 6 * i;
		if (byte < LAST_BYTE_BELOW)
			break;
	}
	return sum;
}

static uint32_t read_signed(struct reader *reader, uint32_t version)
{
	uint32_t number = jvm_read_number(reader, version);

	return number >> 1 ^ -(number & 1);
}

/* Entries are in no order. As in the JVM, the first exact one counts, else the last nearest. */
uint32_t jvm_line_at(struct bytes table, uint32_t version, uint32_t index, size_t *size_bytes)
{
	struct reader reader = { table };
	uint32_t at = 0, line = 0, best_at = 0, best_line = 0;

	for (uint8_t byte; (byte = reader_u8(&reader));) {
		at += byte == LINE_ESCAPE ? read_signed(&reader, version) : byte >> 3U;
		line += byte == LINE_ESCAPE ? read_signed(&reader, version) : byte & 7U;
		if (at <= index && at >= best_at && (best_at < index || !best_line)) {
			best_at = at;
			best_line = line;
		}
	}
	if (size_bytes)
		*size_bytes = table.size - reader_left(&reader);
	return best_line <= UINT16_MAX ? best_line : 0;
}

static void add_text(struct byte_vec *out, const char *text)
{
	vec_append(out, text, strlen(text));
}

static void add_class(struct byte_vec *out, const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++)
		vec_push(out, name[i] == '/' ? '.' : name[i]);
}

/* Returns what follows the type. */
static const char *add_type(struct byte_vec *out, const char *type)
{
	static const char letters[] = "BCDFIJSZ";
	static const char *const names[] = { "byte", "char", "double", "float",
					     "int",  "long", "short",  "boolean" };
	size_t dimensions = strspn(type, "["), length = 0;

	type += dimensions;
	if (*type == 'L') {
		length = strcspn(type, ";");
		add_class(out, type + 1, length - 1);
	} else if (*type && strchr(letters, *type)) {
		add_text(out, names[strchr(letters, *type) - letters]);
	}
	while (dimensions--)
		add_text(out, "[]");
	return type + length + !!type[length];
}

char *jvm_method_name(const char *class, const char *name, const char *signature)
{
	/* A hidden class's name ends with its address, which differs in each process. */
	const char *address = strstr(class, "+0x");
	struct byte_vec out = { 0 };

	add_class(&out, class, address ? (size_t)(address - class) : strlen(class));
	add_text(&out, ".");
	add_text(&out, name);
	add_text(&out, "(");
	for (const char *type = signature + !!*signature; *type && *type != ')';) {
		add_text(&out, type == signature + 1 ? "" : ", ");
		type = add_type(&out, type);
	}
	vec_push(&out, ')');

	AUTO_FREE char *text = (char *)out.items;

	return xstrndup(text, out.count);
}

char *jvm_source_path(const char *class, const char *file)
{
	const char *slash = strrchr(class, '/');

	return xasprintf("%.*s%s", slash ? (int)(slash + 1 - class) : 0, class, file);
}

void jvm_join_surrogates(char *text)
{
	uint8_t *to = (uint8_t *)text;

	for (const uint8_t *at = to; *at;) {
		if (at[0] != 0xed || at[1] >> 4 != 0xa || !at[2] || at[3] != 0xed ||
		    at[4] >> 4 != 0xb || !at[5]) {
			*to++ = *at++;
			continue;
		}
		uint32_t point = 0x10000 + ((at[1] & 15U) << 16 | (at[2] & 63U) << 10 |
					    (at[4] & 15U) << 6 | (at[5] & 63U));

		at += 6;
		*to++ = 0xf0 | point >> 18;
		for (int shift = 12; shift >= 0; shift -= 6)
			*to++ = 0x80 | (point >> shift & 63);
	}
	*to = '\0';
}
