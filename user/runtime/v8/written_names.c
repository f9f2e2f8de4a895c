#include "runtime/v8/written_names.h"

#include "base/text.h"

/* V8 adds the size of the ELF header that `perf inject` would put before the code. */
enum {
	LINE_SHIFT_BYTES = 0x40
};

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

bool v8_describe(char *name, struct script_code *code)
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
