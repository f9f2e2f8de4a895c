/* The same bytes as the file of PHP or Ruby, and as what the kernel sends of one of their
 * functions. */
#include "base/text.h"
#include "fuzz.h"
#include "runtime/php/recognize.h"
#include "runtime/ruby/recognize.h"

static void check_text(char *text)
{
	if (text && !text_is_utf8(text, strlen(text)))
		abort();
	free(text);
}

static void decode(const struct interpreter *interpreter, const void *facts,
		   const struct function_parts *sent)
{
	struct interpreted_function function = interpreter->decode(facts, sent);

	check_text(function.name);
	check_text(function.file);
	for (uint64_t position = 0; position <= UINT32_MAX; position += position / 2 + 1)
		interpreter->line_at(facts, function.lines, function.first_line, position);
}

static void recognize(struct bytes image)
{
	CLEANUP(object_unrefp) struct object *object = NULL;

	error_destroy(object_from_memory(image, "ruby-or-php", &object));
	if (!object)
		return;
	free(php_recognize(object));
	free(ruby_recognize(object));
}

/* A function is its second fact, the sizes of its parts, and the parts. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader reader = { { data, size } };
	struct function_parts sent = { { 1, reader_u8(&reader) } };
	struct reader sizes = { reader_take(&reader, FUNCTION_PART_LIMIT * sizeof(uint16_t)) };
	struct ruby_facts ruby;

	for (size_t i = 0; i < FUNCTION_PART_LIMIT; i++)
		sent.parts[i] = reader_take(&reader, reader_u16(&sizes));
	decode(&php_interpreter, NULL, &sent);
	for (uint32_t minor = 2; minor <= 3; minor++)
		if (ruby_find_layout(3, minor, EM_X86_64, &ruby.layout))
			decode(&ruby_interpreter, &ruby, &sent);
	recognize((struct bytes){ data, size });
	return 0;
}
