/* Ruby as a runtime: naming its frames as its own backtraces do from 3.4 on. */
#include "abi/control.h"
#include "base/text.h"
#include "runtime/ruby/lines.h"
#include "runtime/ruby/recognize.h"

#include "ruby_programs.skel.h"

static char *text_of(struct bytes part)
{
	return part.size ? text_repaired((const char *)part.data, part.size) : NULL;
}

/* NULL for an anonymous class, whose name is like "#<Class:0x...>" if it has one at all. */
static char *class_name(const struct ruby_layout *layout, const struct function_parts *sent)
{
	AUTO_FREE char *key = text_of(sent->parts[RUBY_PART_CLASS_KEY]);
	AUTO_FREE char *name = text_of(sent->parts[RUBY_PART_CLASS]);
	bool is_name = layout->class_path || (key && strcmp(key, "__classpath__") == 0);

	return name && is_name && name[0] != '#' ? TAKE(name) : NULL;
}

/* A label ends with its method's name, as in "rescue in block in save", or with "<main>". */
static char *qualified_name(const struct ruby_layout *layout, const struct function_parts *sent)
{
	AUTO_FREE char *label = text_of(sent->parts[RUBY_PART_LABEL]);
	AUTO_FREE char *class = class_name(layout, sent);

	if (!label || !class)
		return TAKE(label);
	const char *space = strrchr(label, ' '), *method = space ? space + 1 : label;

	return xasprintf("%.*s%s%c%s", (int)(method - label), label, class,
			 sent->facts[1] ? '.' : '#', method);
}

/* The three parts lie one after the other. Without its entries, the index would pass for them. */
static struct bytes line_table(const struct bytes *parts)
{
	if (!parts[RUBY_PART_LINE_COUNT].size || !parts[RUBY_PART_LINE_ENTRIES].size)
		return (struct bytes){ 0 };
	return (struct bytes){ parts[RUBY_PART_LINE_COUNT].data,
			       parts[RUBY_PART_LINE_COUNT].size +
				       parts[RUBY_PART_LINE_ENTRIES].size +
				       parts[RUBY_PART_LINE_INDEX].size };
}

static struct interpreted_function decode(const void *facts, const struct function_parts *sent)
{
	int32_t first_line = (int32_t)sent->facts[0];

	return (struct interpreted_function){
		qualified_name(&((const struct ruby_facts *)facts)->layout, sent),
		text_of(sent->parts[RUBY_PART_FILE]),
		first_line > 0 ? first_line : 0,
		line_table(sent->parts),
	};
}

/* The pc is past the instruction that is running. */
static uint32_t line_at(const void *facts, struct bytes lines, uint32_t first_line,
			uint32_t position)
{
	(void)facts, (void)first_line;
	return position ? ruby_line_at(lines, position - 1) : 0;
}

const struct interpreter ruby_interpreter = {
	decode,
	line_at,
	.torn = "Ruby frames changed while being read",
	.unnamed = "Ruby function not readable",
	.counts_runs = true,
	.has_compiler = true,
};

const struct runtime runtime_ruby = {
	.name = "Ruby",
	.color = "red",
	.source_endings = { ".rb" },
	.recognize = ruby_recognize,
	.programs = ruby_programs__elf_bytes,
	INTERPRETER_HOOKS,
	.naming_advice =
		"A Ruby process shows native frames only: Ruby frames need CRuby 3.1 to 4.0, "
		"in an optimized 64-bit build.",
};
