/* Each shape of aarch64 code that the analysis must understand, or refuse. */
#include "support/assembled.h"
#include "support/test.h"

#define RULE(options, source, expected) assert_rule(&arch_aarch64, options, source, expected)
#define LEAF "cfa=sp ra=x30"
#define RECORD "cfa=sp+16 ra=[cfa-8] x29=[cfa-16]"
#define PUSH "stp x29, x30, [sp, #-16]!;"
#define POP "ldp x29, x30, [sp], #16;"
#define STUB "adrp x16, got; ldr x17, [x16, :lo12:got]; add x16, x16, :lo12:got;"
#define GOT ".data; .p2align 3; got: .quad 0"
/* A function of another file, which may or may not return. */
#define EXTERN "; extern:" STUB "br x17;" GOT

TEST(a_leaf_returns_by_the_link_register)
{
	RULE(0, "1: pc: subs x0, x0, #1; b.ne 1b; ret", LEAF);
	RULE(0, "sub sp, sp, #1, lsl 12; pc: cbz x0, 1f; brk #0; 1: add sp, sp, #1, lsl 12; ret",
	     "cfa=sp+4096 ra=x30");
}

TEST(prologues_and_epilogues_are_right_at_each_step)
{
	RULE(0, "pc:" PUSH "mov x29, sp; bl extern;" POP "ret" EXTERN, LEAF);
	RULE(0, PUSH "pc: mov x29, sp; bl extern;" POP "ret" EXTERN, RECORD);
	RULE(AFTER_CALL, PUSH "mov x29, sp; bl extern; pc:" POP "ret" EXTERN, RECORD);
	RULE(0, PUSH "mov x29, sp; bl extern;" POP "pc: ret" EXTERN, LEAF);
}

TEST(the_link_register_and_the_frame_pointer_may_be_scratch)
{
	RULE(0,
	     "1: pc: add x29, x29, x30; tbnz x0, #3, 1b; ldr x29, [sp, #0x70];"
	     "ldp x19, x30, [sp, #0x60]; add sp, sp, #0x80; ret",
	     "cfa=sp+128 ra=[cfa-24] x19=[cfa-32] x29=[cfa-16]");
}

TEST(the_return_address_may_be_kept_in_another_register)
{
	RULE(AFTER_CALL, "mov x15, x30; bl 1f; pc: blr x4; ret x15; 1: ret", "cfa=sp ra=x15");
	RULE(AFTER_CALL, "mov x15, x30; bl 1f; pc: br x15; 1: ret", "cfa=sp ra=x15");
}

TEST(a_helper_that_may_return_for_its_caller_still_has_that_caller)
{
	RULE(0, "pc: cbz x5, 1f; ret; 1: add sp, sp, #64; ret x10", LEAF);
}

TEST(signing_and_branch_targets_change_nothing)
{
	RULE(0, "pc: bti c; paciasp;" PUSH "bl extern;" POP "autiasp; ret" EXTERN, LEAF);
	RULE(AFTER_CALL, "pacia x30, sp;" PUSH "blraaz x0; pc:" POP "retaa", RECORD);
	RULE(0, PUSH "pc:" POP "autia x30, sp; ret", RECORD);
	RULE(0, PUSH "pc:" POP ".inst 0x5500005f", RECORD); /* retaasppc */
}

TEST(a_realigned_frame_is_found_by_a_register_or_a_slot)
{
	RULE(0, PUSH "mov x29, sp; sub x9, sp, #64; and sp, x9, #-32; pc: mov sp, x29;" POP "ret",
	     "cfa=x29+16 ra=[cfa-8] x29=[cfa-16]");
	RULE(0, "pc: ldr x9, [sp, #8]; mov sp, x9; ret", "cfa=[sp+8] ra=x30");
}

TEST(a_large_frame_is_sized_by_a_register)
{
	RULE(0, "pc: mov x12, #0x2340; movk x12, #1, lsl 16; add sp, sp, x12; ret",
	     "cfa=sp+74560 ra=x30");
	RULE(0, "mov x12, #8000; pc: sub sp, sp, x12; mov x12, #8000; add sp, sp, x12; ret", LEAF);
	RULE(0, "pc: add sp, sp, x12; ret", "cfa=x12+sp ra=x30");
}

TEST(a_loop_that_probes_the_stack_ends_at_its_limit)
{
	RULE(0,
	     "pc: sub x12, sp, #64, lsl 12; 1: sub sp, sp, #16, lsl 12; str xzr, [sp]; cmp sp, x12;"
	     "b.ne 1b; add sp, sp, #64, lsl 12; ret",
	     LEAF);
}

TEST(vector_registers_take_room_on_the_stack)
{
	RULE(0,
	     "pc: ldp d8, d9, [sp], #16; ldr q10, [sp], #16; ld1 {v8.16b-v11.16b}, [sp], #64; ret",
	     "cfa=sp+96 ra=x30");
	RULE(0, "pc: addvl sp, sp, #2; ret", "none");
}

TEST(registers_that_are_written_are_lost)
{
	RULE(0,
	     "pc: fmov x19, d0; umov w20, v0.s[1]; mrs x21, tpidr_el0; stxr w22, x0, [x1];"
	     "ldadd x0, x23, [x1]; cntb x24; ldr w25, [sp]; fmov d0, x26; cmp x27, x28; ret",
	     LEAF " x19=lost x20=lost x21=lost x22=lost x23=lost x24=lost x25=lost");
}

TEST(tail_calls_and_stubs_are_exits)
{
	RULE(0, PUSH "pc:" POP "b extern" EXTERN, RECORD);
	RULE(0, PUSH "pc: ldr x16, [x0];" POP "br x16", RECORD);
	RULE(0, "pc: bti c;" STUB "br x17;" GOT, LEAF);
	RULE(0, STUB "pc: br x17;" GOT, LEAF);
}

TEST(jump_tables_are_followed)
{
	RULE(0,
	     PUSH "pc: cmp w0, #1; b.hi 1f; adrp x1, table; add x1, x1, :lo12:table;"
		  "ldrb w1, [x1, w0, uxtw]; adr x2, 1f; add x1, x2, w1, sxtb #2; br x1; ret;"
		  "1: brk #0; 2:" POP "ret; .section .rodata; table: .byte 0, (2b-1b)/4",
	     RECORD);
	RULE(0,
	     PUSH "pc: adr x9, 2f; ldrh w3, [x9, x3, lsl #1]; sub x9, x9, w3, uxtw; br x9;"
		  "1:" POP "ret; 2: .hword 2b-1b",
	     RECORD);
}

TEST(a_call_that_ends_a_function_does_not_lead_into_the_next)
{
	RULE(AFTER_CALL, "paciasp;" PUSH "mov x29, sp; bl extern; pc: add w0, w0, w0; ret" EXTERN,
	     "cfa=x29+16 ra=[cfa-8] x29=[cfa-16]");
	RULE(0, PUSH "pc: bl extern; paciasp;" PUSH "bl extern;" POP "autiasp; ret" EXTERN, RECORD);
}

TEST(the_link_register_serves_only_an_interrupted_frame)
{
	RULE(AFTER_CALL | WITH_SYMBOL, "bl extern; pc: ret" EXTERN, "none");
}

TEST(a_function_that_never_returns_is_analysed_from_its_start)
{
	RULE(AFTER_CALL, "ret; sub sp, sp, #32; str x30, [sp, #8]; 1: bl extern; pc: b 1b" EXTERN,
	     "cfa=sp+32 ra=[cfa-24]");
	RULE(WITH_SYMBOL, "pc: b pc", LEAF);
	RULE(0, "pc: b pc", "none");
}

TEST(every_form_of_call_is_recognised)
{
	assert_true(assembled_follows_call(&arch_aarch64, "1: bl 1b; pc:"));
	assert_true(assembled_follows_call(&arch_aarch64, "blr x3; pc: ret"));
	assert_true(assembled_follows_call(&arch_aarch64, "blrab x3, x4; pc: ret"));
	assert_false(assembled_follows_call(&arch_aarch64, "1: b 1b; pc: ret"));
	assert_false(assembled_follows_call(&arch_aarch64, "pc: ret"));
}
