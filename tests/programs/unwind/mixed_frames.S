/* x86_64 code with no tables, most of which keeps frame pointers. */
#include "assembly.h"

	.text
	.rept 1000
	.balign 16, 0xcc
	push %rbp
	mov %rsp, %rbp
	pop %rbp
	ret
	.endr

	.balign 16, 0xcc
FUNCTION(framed)
	push %rbp
	mov %rsp, %rbp
	push %rbx
	sub $24, %rsp
	call unframed
	add $24, %rsp
	pop %rbx
	pop %rbp
	ret
END(framed)

/* No gap shows where it starts, and it leaves its caller's frame pointer in the register. */
FUNCTION(unframed)
	sub $8, %rsp
	call grown
	add $8, %rsp
	ret
END(unframed)

	.balign 16, 0xcc
FUNCTION(grown)
	push %rbp
	mov %rsp, %rbp
	sub $16, %rsp
	and $-64, %rsp
	call pushing
	leave
	ret
END(grown)

	.balign 16, 0xcc
FUNCTION(pushing)
	push %rbp
	mov %rsp, %rbp
	call wrapped
	test %rdi, %rdi
	jz 1f
	push $1
	push $2
	call *%rdi
	add $16, %rsp
1:	pop %rbp
	ret
END(pushing)

/* Once its frame has gone, its caller's record is just where its own was above the stack pointer. */
	.balign 16, 0xcc
FUNCTION(wrapped)
	push %rbp
	mov %rsp, %rbp
	push %rbx
	pop %rbx
	pop %rbp
	xor %eax, %eax
	ret
END(wrapped)
