/* Assembly that calls a function from a frame which its table, if it has one, gets wrong. */
#include "assembly.h"

#ifdef __x86_64__
/* A realigned frame, with the old stack pointer in a slot and the frame pointer as scratch. */
FUNCTION(no_table)
	push %rbp
	mov %rsp, %rax
	sub $96, %rsp
	and $-64, %rsp
	mov %rax, 8(%rsp)
	mov $-1, %rbp
	call *%rdi
	mov 8(%rsp), %rsp
	pop %rbp
	ret
END(no_table)

FUNCTION(wrong_table)
	.cfi_startproc
	push %rbx
	push $1
	push $1
	call *%rdi
	add $16, %rsp
	pop %rbx
	ret
	.cfi_endproc
END(wrong_table)
#else
	.arch armv8.3-a
FUNCTION(no_table)
	paciasp
	stp x29, x30, [sp, #-32]!
	str x19, [sp, #16]
	mov x19, sp
	sub x9, sp, #96
	and sp, x9, #-64
	mov x29, #-1
	blr x0
	mov sp, x19
	ldr x19, [sp, #16]
	ldp x29, x30, [sp], #32
	retaa
END(no_table)

FUNCTION(wrong_table)
	.cfi_startproc
	str x30, [sp, #-32]!
	blr x0
	ldr x30, [sp], #32
	ret
	.cfi_endproc
END(wrong_table)
#endif

/* To be copied into anonymous memory: it keeps a frame record, as JIT compilers' code does. */
FUNCTION(template)
#ifdef __x86_64__
	push %rbp
	mov %rsp, %rbp
	sub $48, %rsp
	call *%rdi
	leave
	ret
#else
	paciasp
	stp x29, x30, [sp, #-48]!
	mov x29, sp
	blr x0
	ldp x29, x30, [sp], #48
	retaa
#endif
END(template)
	.space 64
