/* Two million rows of unwind table, in functions that nothing calls. */
#include "assembly.h"

	.text
	.rept 40000
	.cfi_startproc
	.rept 25
	nop
	.cfi_def_cfa_offset 16
	nop
	.cfi_def_cfa_offset 32
	.endr
	.cfi_endproc
	.endr
