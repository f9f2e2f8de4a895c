/* Telling the first and last instructions of generated code from those that have a frame. */
#include "analysis/frameless.h"
#include "support/assembled.h"
#include "support/test.h"

enum {
	HAS_FRAME = -1
};

/* Where the return address is at the label `pc`. */
static int64_t return_offset(const struct arch *arch, const char *source)
{
	CLEANUP(object_unrefp) struct object *object = assemble(arch, source);
	struct bytes code = object_bytes_at(object, object->entry_relative_address);
	struct frameless found;

	return analysis_is_frameless(arch->instructions, code.data, code.size, true, &found)
		       ? found.return_offset
		       : HAS_FRAME;
}

#define assert_x86(source, offset) assert_int_equal(return_offset(&arch_x86_64, source), offset)

TEST(a_prologue_has_no_frame_yet)
{
	assert_x86("pc: test ebx, ebx; jne pc; push rbp; mov rbp, rsp; push rsi;", 0);
	assert_x86("pc: test ebx, ebx; jz 1f; jmp r10; 1: push rbp; mov rbp, rsp; push rsi;", 0);
	assert_x86("push rbp; pc: mov rbp, rsp; call rax;", 8);
	assert_x86("sub rsp, 24; pc: mov [rsp+16], rbp; mov rbp, rsp; add rbp, 16; call rax;", 24);
	assert_x86("mov [rsp+16], rbp; mov rbp, rsp; pc: add rbp, 16; call rax;", 24);
}

TEST(an_epilogue_has_none_any_more)
{
	assert_x86("pop rbp; pc: cmp rcx, 2; jg pc; ret 16;", 0);
	assert_x86("pc: add rsp, 8; ret;", 8);
}

TEST(the_body_has_one)
{
	assert_x86("pc: add eax, 1; mov rsp, rbp; pop rbp; ret;", HAS_FRAME);
	assert_x86("pc: add rsp, 16; pop rbp; ret;", HAS_FRAME);
	assert_x86("pc: call rax; push rbp; mov rbp, rsp;", HAS_FRAME);
	assert_x86("pc: jmp rax; ret;", HAS_FRAME);
	assert_x86("pc: jz 1f; jmp r10; 1: mov rsp, rbp; pop rbp; ret;", HAS_FRAME);
}

TEST(aarch64_is_alike)
{
	const struct arch *arch = &arch_aarch64;

	assert_int_not_equal(
		return_offset(arch, "pc: stp x29, x30, [sp, #-16]!; mov x29, sp; blr x1;"),
		HAS_FRAME);
	assert_int_not_equal(return_offset(arch, "pc: add sp, sp, #16; ret;"), HAS_FRAME);
	assert_int_equal(return_offset(arch, "pc: ldp x29, x30, [sp], #16; ret;"), HAS_FRAME);
}
