/* V8, as in Node.js. It names code "KIND:<tier mark>FUNCTION FILE:LINE:COLUMN". */
#include "base/text.h"
#include "runtime/runtime.h"

/* V8 adds the size of the ELF header that `perf inject` would put before the code. */
enum {
	LINE_SHIFT_BYTES = 0x40
};

static struct runtime_file *recognize(const struct object *object)
{
	const char *name = basename(object->path);
	struct object_section symbols;

	if (strcmp(name, "node") != 0 && strcmp(name, "nodejs") != 0 &&
	    !text_starts_with(name, "libnode.so"))
		return NULL;
	return NEW(struct runtime_file, &runtime_v8,
		   !object_find_section(object, ".symtab", &symbols));
}

static char *after_kind(char *name)
{
	static const char *const kinds[] = { "JS:",	     "Eval:",	  "Script:",
					     "LazyCompile:", "Function:", "InterpretedFunction:" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_starts_with(name, kinds[i]))
			return name + strlen(kinds[i]);
	return NULL;
}

static char *take_tier(char *text, struct script_code *code)
{
	static const char marks[] = "~^+*";
	static const char *const tiers[] = { "Interpreter", "Baseline", "Maglev", "Optimized" };

	/* An "o" marks code that was entered in the middle of a loop. */
	text += text[0] == 'o' && (text[1] == '+' || text[1] == '*');
	const char *mark = *text ? strchr(marks, *text) : NULL;

	/* The lower tiers give lines by offsets in their bytecode, not in their machine code. */
	code->has_false_lines = *text != '+' && *text != '*';
	if (!mark)
		return text;
	code->tier = tiers[mark - marks];
	return text + 1 + (text[1] == '\'');
}

/* Cuts off a last ":NUMBER". */
static bool cut_number(char *text, uint32_t *number)
{
	char *colon = strrchr(text, ':');

	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
		return false;
	*colon = '\0';
	*number = strtoul(colon + 1, NULL, 10) & INT32_MAX;
	return true;
}

/* Both a function's name and its file's may hold spaces. */
static char *space_before_file(char *text)
{
	return strstr(text, " /") ?: strstr(text, " file://") ?: strrchr(text, ' ');
}

static bool describe(char *name, struct script_code *code)
{
	char *text = after_kind(name);

	if (!text)
		return false;
	struct script_function *function = code->functions;

	*code = (struct script_code){ .function_count = 1, .line_shift_bytes = LINE_SHIFT_BYTES };
	text = take_tier(text, code);
	if (strchr(text, ' ') && cut_number(text, &function->line)) {
		char *file = space_before_file(text);

		*file++ = '\0';
		cut_number(file, &function->line);
		if (text_starts_with(file, "file://"))
			file += strlen("file://");
		function->file = *file ? file : NULL;
	}
	function->name = *text ? text : "(anonymous)";
	return true;
}

const struct runtime runtime_v8 = {
	.name = "JavaScript",
	.color = "yellow",
	.recognize = recognize,
	.describe = describe,
	.naming_advice = "To name JavaScript functions, run node with --perf-prof.",
	.stack_flag = "--interpreted-frames-native-stack",
	.stack_advice = "To see JavaScript functions that are not compiled yet, run node with "
			"--interpreted-frames-native-stack.",
};
