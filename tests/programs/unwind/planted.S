/* Starts a fiber as context libraries do: its return address is a label that follows no call. */
#include "assembly.h"

FUNCTION(start_planted)
#ifdef __x86_64__
	lea 1f(%rip), %rax
	mov %rsi, %rsp
	push %rax
	jmp *%rdi
1:	xor %edi, %edi
	call _exit@PLT
#else
	adr x30, 1f
	mov sp, x1
	br x0
1:	mov x0, #0
	bl _exit
#endif
END(start_planted)
