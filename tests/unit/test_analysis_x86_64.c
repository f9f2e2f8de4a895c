/* Each shape of x86_64 code that the analysis must understand, or refuse. */
#include "support/assembled.h"
#include "support/test.h"

#define RULE(options, source, expected) assert_rule(&arch_x86_64, options, source, expected)
#define FRAMELESS "cfa=rsp+8 ra=[cfa-8]"
#define PUSHED_RBX "cfa=rsp+16 ra=[cfa-8] rbx=[cfa-16]"
/* A function of another file, which may or may not return. */
#define EXTERN ";.p2align 4; extern: jmp [rip + got]; .data; got: .quad 0"

TEST(prologues_and_epilogues_are_right_at_each_step)
{
	RULE(0, "pc: push rbx; sub rsp, 32; xor ebx, ebx; add rsp, 32; pop rbx; ret", FRAMELESS);
	RULE(0, "push rbx; pc: sub rsp, 32; xor ebx, ebx; add rsp, 32; pop rbx; ret", PUSHED_RBX);
	RULE(0, "push rbx; sub rsp, 32; pc: xor ebx, ebx; add rsp, 32; pop rbx; ret",
	     "cfa=rsp+48 ra=[cfa-8] rbx=[cfa-16]");
	RULE(0, "push rbx; pop rbx; pc: rep ret", FRAMELESS);
}

TEST(loops_are_left_and_the_frame_pointer_may_be_scratch)
{
	RULE(0, "push rbp; 1: pc: add rbp, 1; dec rdi; jz 2f; jmp 1b; 2: pop rbp; ret",
	     "cfa=rsp+16 ra=[cfa-8] rbp=[cfa-16]");
}

TEST(registers_are_found_in_the_red_zone_or_in_others_or_are_lost)
{
	RULE(0, "pc: mov rbx, [rsp-8]; mov rbp, r11; xor r12d, r12d; vpmovmskb r13d, ymm0; ret",
	     FRAMELESS " rbx=[cfa-16] rbp=r11 r12=lost r13=lost");
	RULE(0, "pc: cpuid; ret", FRAMELESS " rbx=lost");
}

TEST(a_frame_of_varying_size_is_found_by_the_frame_pointer)
{
	RULE(0, "push rbp; mov rbp, rsp; pc: sub rsp, rdi; leave; ret",
	     "cfa=rbp+16 ra=[cfa-8] rbp=[cfa-16]");
}

TEST(a_stack_pointer_may_be_kept_in_a_register)
{
	RULE(0, "push rbx; mov rax, rsp; and rsp, -32; pc: mov rsp, rax; pop rbx; ret",
	     "cfa=rax+16 ra=[cfa-8] rbx=[cfa-16]");
}

TEST(a_stack_pointer_may_be_kept_in_a_slot)
{
	RULE(0,
	     "mov rax, rsp; and rsp, -32; sub rsp, 96; mov [rsp+64], rax; pc: mov rsp, [rsp+64]; "
	     "ret",
	     "cfa=[rsp+64]+8 ra=[cfa-8]");
	RULE(0,
	     "mov rax, rsp; and rsp, -32; pc: sub rsp, 96; mov [rsp+64], rax; mov rsp, [rsp+64]; "
	     "ret",
	     "cfa=rax+8 ra=[cfa-8]");
	RULE(0,
	     "push rbp; mov rax, rsp; sub rsp, 4; and rsp, -32; mov [rsp], rax; mov rbp, rsp;"
	     "lea rsp, [rbp-64]; push rbx; pc: pop rbx; mov rsp, rbp; pop rsp; pop rbp; ret",
	     "cfa=[rbp]+16 ra=[cfa-8] rbx=[rsp] rbp=[cfa-16]");
}

TEST(the_size_of_a_frame_may_be_kept_in_a_slot)
{
	RULE(0,
	     "pc: mov r11, rsp; and r11, 31; add r11, 96; sub rsp, r11; mov [rsp+64], r11; mov "
	     "r11, [rsp+64]; add rsp, r11; ret",
	     FRAMELESS);
	RULE(0, "pc: mov r11, [rsp+64]; mov rbx, [rsp+72]; add rsp, r11; ret",
	     "cfa=[rsp+64]+8+rsp ra=[cfa-8] rbx=[rsp+72]");
	RULE(0, "pc: add rsp, r11; ret", "cfa=r11+8+rsp ra=[cfa-8]");
}

TEST(registers_that_a_prologue_has_yet_to_push_are_still_in_place)
{
	RULE(0,
	     "mov rax, rsp; pc: push rbx; and rsp, -64; sub rsp, 64; mov [rsp], rax; xor ebx, ebx;"
	     "mov rsi, [rsp]; mov rbx, [rsi-8]; lea rsp, [rsi]; ret",
	     FRAMELESS);
	RULE(0,
	     "lea r10, [rsp+8]; and rsp, -32; push [r10-8]; push rbp; mov rbp, rsp; pc: push r10;"
	     "mov r10, [rbp-8]; leave; lea rsp, [r10-8]; ret",
	     "cfa=r10 ra=[rbp+8] rbp=[rbp]");
}

TEST(a_loop_that_probes_the_stack_ends_at_its_limit)
{
	RULE(0,
	     "pc: lea r11, [rsp-0x8000]; 1: sub rsp, 0x1000; or qword ptr [rsp], 0; cmp rsp, r11;"
	     "jne 1b; add rsp, 0x8000; ret",
	     FRAMELESS);
}

TEST(a_loop_that_moves_the_stack_pointer_by_its_data_is_refused)
{
	RULE(0, "1: pc: push rax; dec ecx; jnz 1b; 2: pop rax; dec edx; jnz 2b; ret", "none");
}

TEST(tail_calls_are_exits)
{
	RULE(0, "push rbx; pc: pop rbx; jmp other; other: push rbp; pop rbp; ret", PUSHED_RBX);
	RULE(0, "push rbx; pc: pop rbx; jmp extern" EXTERN, PUSHED_RBX);
	RULE(0, "push rbx; pc: mov rax, [rbx]; pop rbx; jmp [rax+16]", PUSHED_RBX);
}

TEST(a_tail_call_is_not_taken_for_a_jump_into_the_frame_after_it)
{
	RULE(0, "push rbx; test edi, edi; jz 1f; pop rbx; pc: jmp [rax]; 1: pop rbx; ret",
	     FRAMELESS);
}

TEST(a_jump_into_covered_code_takes_the_rule_of_its_table)
{
	RULE(WITH_TABLE, "pc: sub rsp, 8; jmp 1f; ret; 1: hlt",
	     "cfa=rsp+40 ra=[cfa-8] rbx=[cfa-16]");
}

TEST(jump_tables_are_followed)
{
	RULE(0,
	     "push rbx; pc: cmp edi, 1; ja 3f; lea rdx, [rip+table]; movsxd rax, dword ptr "
	     "[rdx+rdi*4];"
	     "add rax, rdx; jmp rax; other: ret; 1: ud2; 2: pop rbx; ret; 3: ud2;"
	     ".section .rodata; table: .long 1b-table, 2b-table, other-table",
	     PUSHED_RBX);
	RULE(0,
	     "push rbx; pc: cmp edi, 1; jbe 1f; ud2; 1: jmp [table+rdi*8]; ret; 2: pop rbx; ret;"
	     ".section .rodata; table: .quad 2b, 2b",
	     PUSHED_RBX);
}

TEST(a_table_with_no_bound_does_not_lead_into_its_neighbours)
{
	RULE(0,
	     "other: ret; .p2align 4; push rbx; pc: lea rdx, [rip+table];"
	     "movsxd rax, dword ptr [rdx+rdi*4]; add rax, rdx; jmp rax; 1: pop rbx; ret;"
	     ".section .rodata; table: .long other-table, 1b-table",
	     PUSHED_RBX);
}

TEST(a_jump_to_unknown_cases_stays_in_its_frame)
{
	RULE(0, "push rbx; pc: add rax, rdx; jmp rax; .p2align 4; pop rbx; ret", PUSHED_RBX);
	RULE(0, "ud2; pc: add rax, rdx; jmp rax; .p2align 4; next_function: ret", "none");
}

TEST(shared_code_continues_where_its_register_points)
{
	RULE(0, "pc: paddw xmm0, xmm1; jmp r8", "cfa=rsp pc=r8");
	RULE(0,
	     "push rbx; pc: lea r8, [rip+1f]; jmp 3f; 1: lea r8, [rip+2f]; jmp 3f; 2: pop rbx; ret;"
	     "3: jmp r8",
	     PUSHED_RBX);
}

TEST(assembly_may_call_other_code)
{
	RULE(AFTER_CALL, "push rbx; call r12; pc: call extern; pop rbx; ret" EXTERN, PUSHED_RBX);
}

TEST(helpers_need_no_frame_and_may_keep_scratch_registers)
{
	RULE(AFTER_CALL, "call 1f; pc: call 1f; ret; 1: ret", FRAMELESS);
	RULE(0, "mov rax, rsp; and rsp, -32; pc: call 1f; mov rsp, rax; ret; 1: ret",
	     "cfa=rax+8 ra=[cfa-8]");
}

TEST(a_call_that_ends_a_function_does_not_lead_into_the_next)
{
	RULE(AFTER_CALL, "push rbx; call extern; pc: lea eax, [rdi+rdi*2]; ret" EXTERN, PUSHED_RBX);
	RULE(0, "push rbx; pc: call extern; .p2align 4; push rbp; call extern; pop rbp; ret" EXTERN,
	     PUSHED_RBX);
	RULE(AFTER_CALL, "ud2; call extern; pc: ret" EXTERN, "none");
}

TEST(a_call_that_cannot_return_does_not_lead_into_another_frame)
{
	RULE(AFTER_CALL, "push rbx; call 1f; pc: add rsp, 40; ret; 1: jmp 1b", PUSHED_RBX);
}

TEST(the_function_before_does_not_lend_its_frame)
{
	RULE(0,
	     "sub rsp, 56; test edi, edi; jz 1f; add rsp, 56; ret; 1: call extern; pc: jmp "
	     "pc" EXTERN,
	     "none");
}

TEST(a_cold_part_does_not_lead_into_another_function)
{
	RULE(AFTER_CALL,
	     "call extern; pc: xor eax, eax; jmp 1f; .skip 40000, 0xcc; 1: add rsp, 40; ret" EXTERN,
	     "none");
}

TEST(a_case_that_cannot_happen_does_not_lead_into_another_function)
{
	RULE(0,
	     "push rbx; cmp edi, 3; pc: ja 1f; call extern; pop rbx; ret; 1: .p2align 4; "
	     "ret" EXTERN,
	     PUSHED_RBX);
}

TEST(a_path_that_ends_the_program_shares_the_frame_of_one_that_returns)
{
	RULE(0, "sub rsp, 24; test edi, edi; jz pc; add rsp, 24; ret; pc: call extern; ud2" EXTERN,
	     "cfa=rsp+32 ra=[cfa-8]");
	RULE(WITH_SYMBOL, "push rbx; pc: mov eax, 231; syscall; ret", PUSHED_RBX);
}

TEST(a_function_that_never_returns_is_analysed_from_its_start)
{
	RULE(AFTER_CALL,
	     "ret; .p2align 4; push rbp; mov rbp, rsp; 1: call extern; pc: jmp 1b" EXTERN,
	     "cfa=rbp+16 ra=[cfa-8] rbp=[cfa-16]");
	RULE(WITH_SYMBOL, "sub rsp, 16; pc: jmp pc", "cfa=rsp+24 ra=[cfa-8]");
	RULE(0, "sub rsp, 16; pc: jmp pc", "none");
	RULE(AFTER_CALL,
	     "ret; .p2align 4; push rbx; mov rbx, rdi; call extern; call rbx; pc: jmp pc" EXTERN,
	     "cfa=rsp+16 ra=[cfa-8] rbx=[cfa-16]");
	RULE(AFTER_CALL,
	     "1: ret; push rbx; 2: .rept 600; call 1b; jz 2b; .endr; call 1b; pc: jmp 2b",
	     "cfa=rsp+16 ra=[cfa-8] rbx=[cfa-16]");
	/* The code after a call that returns is no function of its own. */
	RULE(AFTER_CALL, "1: ret; push rbx; call 1b; call [rax]; pc: ud2",
	     "cfa=rsp+16 ra=[cfa-8] rbx=[cfa-16]");
}

TEST(a_callee_with_a_vast_call_tree_is_taken_to_return)
{
	RULE(AFTER_CALL,
	     "push rbx; call 2f; pc: pop rbx; ret; 2: push rbx; .set n, 0; "
	     ".rept 600; call 3f + 301 * n; .set n, n + 1; .endr; pop rbx; ret; "
	     "3: .rept 600; .fill 300, 1, 0xf8; ret; .endr",
	     PUSHED_RBX);
}

TEST(a_function_may_follow_a_gap_of_zeros)
{
	RULE(AFTER_CALL, "ret; .p2align 4, 0; lea rsp, [rsp-8]; 1: call extern; pc: jmp 1b" EXTERN,
	     "cfa=rsp+16 ra=[cfa-8]");
}

TEST(the_return_address_may_be_in_a_register)
{
	RULE(0, "pop rdi; pc: syscall; push rdi; ret", "cfa=rsp ra=rdi");
}

TEST(every_form_of_call_is_recognised)
{
	assert_true(assembled_follows_call(&arch_x86_64, "1: call 1b; pc: ret"));
	assert_true(assembled_follows_call(&arch_x86_64, "call rax; pc: ret"));
	assert_true(assembled_follows_call(&arch_x86_64, "call [rip+4096]; pc: ret"));
	assert_true(assembled_follows_call(&arch_x86_64, "call [r12+r13*8+4096]; pc: ret"));
	assert_true(assembled_follows_call(&arch_x86_64, "call [rsp+8]; pc:"));
	assert_false(assembled_follows_call(&arch_x86_64, "jmp rax; pc: ret"));
	assert_false(
		assembled_follows_call(&arch_x86_64, "movabs rax, 0x70000000e8000000; pc: ret"));
	assert_false(assembled_follows_call(&arch_x86_64, "pc: ret"));
}
