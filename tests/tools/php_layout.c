/* php_layout API_NUMBER ARCH: what Plumbline believes of PHP, as assertions for its headers. */
#include <stdlib.h>

#include "../unit/support/layout_assertions.h"
#include "runtime/php/recognize.h"

static void print_frames(const struct php_layout *layout)
{
	FIELD("zend_executor_globals", "current_execute_data", layout->executor_frame);
	FIELD("sapi_globals_struct", "global_request_time", layout->sapi_request_time);
	FIELD("zend_execute_data", "opline", PHP_FRAME_INSTRUCTION);
	FIELD("zend_execute_data", "func", PHP_FRAME_FUNCTION);
	FIELD("zend_execute_data", "This.value.obj", PHP_FRAME_THIS);
	FIELD("zend_execute_data", "This.u1.type_info", PHP_FRAME_CALL_INFO);
	FIELD("zend_execute_data", "prev_execute_data", PHP_FRAME_PREVIOUS);
	FIELD("zend_generator", "execute_data", layout->generator_frame);
	FIELD("zend_generator", "node.parent", layout->generator_parent);
	FIELD("zend_generator", "execute_fake", layout->generator_placeholder);
	equal("ZEND_CALL_TOP", PHP_CALL_TOP);
}

static void print_functions(const struct php_layout *layout)
{
	FIELD("zend_function", "type", PHP_FUNCTION_TYPE);
	FIELD("zend_function", "common.fn_flags", PHP_FUNCTION_FLAGS);
	FIELD("zend_function", "common.function_name", PHP_FUNCTION_NAME);
	FIELD("zend_function", "common.scope", PHP_FUNCTION_CLASS);
	FIELD("zend_internal_function", "handler", layout->function_handler);
	FIELD("zend_op_array", "last", layout->function_instruction_count);
	FIELD("zend_op_array", "opcodes", layout->function_instructions);
	FIELD("zend_op_array", "filename", layout->function_file);
	FIELD("zend_op_array", "line_start", layout->function_line);
	FIELD("zend_op", "lineno", PHP_INSTRUCTION_LINE);
	equal("sizeof(zend_op)", PHP_INSTRUCTION_BYTES);
	equal("ZEND_INTERNAL_FUNCTION", PHP_INTERNAL_FUNCTION);
	equal("ZEND_USER_FUNCTION", PHP_USER_FUNCTION);
	equal("ZEND_EVAL_CODE", PHP_EVAL_CODE);
	equal("ZEND_ACC_CLOSURE", layout->is_closure);
	equal("ZEND_ACC_CALL_VIA_TRAMPOLINE", PHP_IS_TRAMPOLINE);
}

static void print_names(void)
{
	FIELD("zend_class_entry", "name", PHP_CLASS_NAME);
	FIELD("zend_string", "gc.u.type_info", PHP_STRING_TYPE);
	FIELD("zend_string", "h", PHP_STRING_HASH);
	FIELD("zend_string", "len", PHP_STRING_LENGTH);
	FIELD("zend_string", "val", PHP_STRING_TEXT);
	equal("GC_TYPE_MASK", PHP_TYPE_MASK);
	equal("IS_STRING", PHP_TYPE_STRING);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	uint32_t api_number = strtoul(argv[1], NULL, 10);
	struct php_layout layout;

	if (!php_find_layout(api_number, strcmp(argv[2], "aarch64") ? EM_X86_64 : EM_AARCH64,
			     &layout))
		return 1;
	puts("#include <php.h>\n#include <SAPI.h>\n#include <zend_generators.h>");
	equal("ZEND_MODULE_API_NO", api_number);
	print_frames(&layout);
	print_functions(&layout);
	print_names();
	return 0;
}
