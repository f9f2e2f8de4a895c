/*
 * ruby_layout MAJOR MINOR ARCH: prints what Plumbline believes of Ruby, as assertions. They
 * are to follow that version's vm_core.h, iseq.h and internal/class.h.
 */
#include <stdlib.h>

#include "../unit/support/layout_assertions.h"
#include "runtime/ruby/recognize.h"

#define CONTEXT "rb_execution_context_t"
#define BODY "struct rb_iseq_constant_body"

static void print_frames(const struct ruby_layout *layout)
{
	FIELD(CONTEXT, "vm_stack", RB_CONTEXT_STACK);
	FIELD(CONTEXT, "vm_stack_size", RB_CONTEXT_STACK_WORDS);
	FIELD(CONTEXT, "cfp", RB_CONTEXT_FRAME);
	FIELD(CONTEXT, "thread_ptr", RB_CONTEXT_THREAD);
	FIELD(CONTEXT, "machine.stack_start", layout->context_machine + RB_MACHINE_STACK_START);
	FIELD(CONTEXT, "machine.stack_maxsize", layout->context_machine + RB_MACHINE_STACK_SIZE);
	FIELD("rb_thread_t", "vm", RB_THREAD_VM);
	FIELD("rb_control_frame_t", "pc", RB_FRAME_PC);
	FIELD("rb_control_frame_t", "iseq", RB_FRAME_ISEQ);
	FIELD("rb_control_frame_t", "ep", RB_FRAME_ENVIRONMENT);
	equal("sizeof(rb_control_frame_t)", layout->frame_bytes);
	equal("-8 * VM_ENV_DATA_INDEX_ME_CREF", RB_ENVIRONMENT_FLAGS - RB_ENVIRONMENT_ENTRY);
	equal("-8 * VM_ENV_DATA_INDEX_SPECVAL", RB_ENVIRONMENT_FLAGS - RB_ENVIRONMENT_OUTER);
	equal("VM_FRAME_MAGIC_MASK", RB_MAGIC_MASK);
	equal("VM_FRAME_MAGIC_METHOD", RB_MAGIC_METHOD);
	equal("VM_FRAME_MAGIC_TOP", RB_MAGIC_TOP);
	equal("VM_FRAME_MAGIC_CFUNC", RB_MAGIC_C_METHOD);
	equal("VM_FRAME_MAGIC_DUMMY", RB_MAGIC_DUMMY);
	equal("VM_ENV_FLAG_LOCAL", RB_FRAME_IS_LOCAL);
	equal("VM_FRAME_FLAG_FINISH", RB_FRAME_FINISHES);
	equal("VM_FRAME_FLAG_CFRAME", RB_FRAME_IS_C);
}

static void print_functions(const struct ruby_layout *layout)
{
	FIELD("rb_iseq_t", "body", RB_ISEQ_BODY);
	FIELD(BODY, "iseq_size", RB_BODY_SIZE);
	FIELD(BODY, "iseq_encoded", RB_BODY_CODE);
	FIELD(BODY, "location.pathobj", RB_BODY_PATH);
	FIELD(BODY, "location.label", RB_BODY_LABEL);
	FIELD(BODY, "location.first_lineno", RB_BODY_LINE);
	FIELD(BODY, "insns_info.body", layout->body_lines + RB_LINES_ENTRIES);
	FIELD(BODY, "insns_info.size", layout->body_lines + RB_LINES_COUNT);
	FIELD(BODY, "insns_info.succ_index_table", layout->body_lines + RB_LINES_INDEX);
	equal("sizeof(((rb_iseq_location_t *)0)->first_lineno)", layout->has_small_objects ? 8 : 4);
	equal("sizeof(struct iseq_insn_info_entry)", RB_LINE_ENTRY_BYTES);
	FIELD("struct vm_svar", "cref_or_me", RB_SPECIAL_VARIABLES_ENTRY);
	FIELD("rb_callable_method_entry_t", "defined_class", RB_ENTRY_CLASS);
	FIELD("rb_callable_method_entry_t", "def", RB_ENTRY_DEFINITION);
	FIELD("rb_method_definition_t", "body.iseq.iseqptr", RB_DEFINITION_ISEQ);
	FIELD("rb_method_definition_t", "original_id", RB_DEFINITION_NAME);
	equal("imemo_svar << RUBY_FL_USHIFT | RUBY_T_IMEMO", RB_KIND_SPECIAL_VARIABLES);
	equal("imemo_ment << RUBY_FL_USHIFT | RUBY_T_IMEMO", RB_KIND_METHOD_ENTRY);
	equal("imemo_iseq << RUBY_FL_USHIFT | RUBY_T_IMEMO", RB_KIND_ISEQ);
}

static void print_names(const struct ruby_layout *layout)
{
	FIELD("struct RString", "as.heap.ptr", RB_STRING_TEXT);
	FIELD("struct RString", "as.embed.ary",
	      layout->has_small_objects ? RB_STRING_LENGTH : RB_STRING_TEXT);
	FIELD("struct RArray", "as.ary", RB_ARRAY_EMBEDDED);
	FIELD("struct RArray", "as.heap.ptr", RB_ARRAY_POINTER);
	equal("RSTRING_NOEMBED", RB_STRING_IS_APART);
	equal("RARRAY_EMBED_FLAG", RB_ARRAY_IS_EMBEDDED);
	equal("RUBY_T_ICLASS", RB_TYPE_INCLUDED_MODULE);
	equal("RUBY_FL_SINGLETON", layout->is_singleton);
	equal("RUBY_ID_SCOPE_SHIFT", RB_ID_SCOPE_BITS);
	equal("tLAST_OP_ID", layout->last_operator_id);
	equal("tNEXT_ID", layout->next_id);
}

static void print_classes(const struct ruby_layout *layout)
{
	if (layout->class_path) {
		FIELD("struct RClass_and_rb_classext_t", "classext.classpath", layout->class_path);
		FIELD("struct RClass_and_rb_classext_t",
		      "classext.as.singleton_class.attached_object", layout->class_attached);
	} else if (layout->vm_shapes) {
		FIELD("rb_vm_t", "shape_list", layout->vm_shapes);
		FIELD("rb_shape_t", "edge_name", RB_SHAPE_NAME);
		FIELD("rb_shape_t", "next_iv_index", RB_SHAPE_VARIABLE_COUNT);
		FIELD("rb_shape_t", "parent_id", RB_SHAPE_PARENT);
		equal("sizeof(rb_shape_t)", RB_SHAPE_BYTES);
		equal("sizeof(struct RClass) + __builtin_offsetof(rb_classext_t, iv_ptr)",
		      RB_CLASS_VARIABLES);
	} else {
		FIELD("struct RClass", "ptr", RB_CLASS_EXTENSION);
		FIELD("rb_classext_t", "iv_tbl", RB_EXTENSION_VARIABLES);
		FIELD("st_table", "entries", RB_TABLE_ENTRIES);
	}
}

int main(int argc, char **argv)
{
	struct ruby_layout layout;

	if (argc != 4 ||
	    !ruby_find_layout(strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10),
			      strcmp(argv[3], "aarch64") ? EM_X86_64 : EM_AARCH64, &layout))
		return 1;
	print_frames(&layout);
	print_functions(&layout);
	print_names(&layout);
	print_classes(&layout);
	return 0;
}
