/* PHP as a runtime: naming its frames. */
#include "abi/control.h"
#include "base/text.h"
#include "runtime/php/recognize.h"

#include "php_programs.skel.h"

/* An anonymous class's name goes on after a NUL, where PHP's own messages end it too. */
static char *text_of(struct bytes part)
{
	struct reader reader = reader_at(part, PHP_STRING_TYPE);
	uint8_t type = reader_u8(&reader) & PHP_TYPE_MASK;

	if (type != PHP_TYPE_STRING || part.size <= PHP_STRING_TEXT)
		return NULL;
	const char *text = (const char *)part.data + PHP_STRING_TEXT;

	return text_repaired(text, strnlen(text, part.size - PHP_STRING_TEXT));
}

/* The code outside any function has no name, and goes by its file's. */
static struct interpreted_function decode(const void *facts, const struct function_parts *sent)
{
	AUTO_FREE char *name = text_of(sent->parts[PHP_PART_NAME]);
	AUTO_FREE char *class = text_of(sent->parts[PHP_PART_CLASS]);
	struct interpreted_function function = { .file = text_of(sent->parts[PHP_PART_FILE]),
						 .first_line = sent->facts[0] };

	(void)facts;
	if (sent->facts[1] !=
	    ((name ? 1U << PHP_PART_NAME : 0) | (class ? 1U << PHP_PART_CLASS : 0)))
		return function;
	if (name)
		function.name = class ? xasprintf("%s::%s", class, name) : TAKE(name);
	else if (function.file)
		function.name = xstrdup(basename(function.file));
	return function;
}

static uint32_t line_at(const void *facts, struct bytes lines, uint32_t first_line,
			uint32_t position)
{
	(void)facts, (void)lines, (void)first_line;
	return position == PHP_NO_SCRIPT ? 0 : position;
}

const struct interpreter php_interpreter = {
	decode,
	line_at,
	.torn = "PHP frames changed while being read",
	.unnamed = "PHP function not readable",
	.counts_runs = true,
	.has_compiler = true,
};

const struct runtime runtime_php = {
	.name = "PHP",
	.color = "magenta",
	.source_endings = { ".php" },
	.recognize = php_recognize,
	.programs = php_programs__elf_bytes,
	INTERPRETER_HOOKS,
	.naming_advice = "A PHP process shows native frames only: PHP frames need PHP 7.4 to 8.6, "
			 "in a 64-bit build that is neither thread-safe nor for debugging.",
};
