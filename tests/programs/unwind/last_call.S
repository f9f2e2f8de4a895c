/*
 * `ends_in_call` ends in a call, so its return address is the first byte of `frameless`, the leaf
 * that it calls. On aarch64 its own return address is signed.
 */
#include "assembly.h"

#ifdef __x86_64__
FUNCTION(ends_in_call)
	.cfi_startproc
	sub $40, %rsp
	.cfi_def_cfa_offset 48
	call frameless
	.cfi_endproc
END(ends_in_call)
FUNCTION(frameless)
	.cfi_startproc
	jmp frameless
	.cfi_endproc
END(frameless)
#else
	.arch armv8.3-a
FUNCTION(ends_in_call)
	.cfi_startproc
	paciasp
	.cfi_negate_ra_state
	stp x29, x30, [sp, #-48]!
	.cfi_def_cfa_offset 48
	.cfi_offset x29, -48
	.cfi_offset x30, -40
	mov x29, sp
	bl frameless
	.cfi_endproc
END(ends_in_call)
FUNCTION(frameless)
	.cfi_startproc
	b frameless
	.cfi_endproc
END(frameless)
#endif
