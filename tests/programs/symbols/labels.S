/* Symbols as hand-written assembly leaves them. Each function is 16 bytes, whatever the machine. */
	.text
	.balign 16

	/* No size and no type, with a label as NASM writes them. */
	.globl bare
bare:	.fill 8, 1, 0
bare.loop:
	.fill 8, 1, 0

	/* A label inside a function that has a size. */
	.globl sized
	.type sized, %function
sized:	.fill 8, 1, 0
again:	.fill 8, 1, 0
	.size sized, 16

	/* Belongs to nothing. */
	.fill 16, 1, 0

	/* No size, but an unwind record, and a plain label inside. */
	.globl described
described:
	.cfi_startproc
	.fill 8, 1, 0
retry:	.fill 8, 1, 0
	.cfi_endproc

	/* An unwind record and no symbol. */
	.cfi_startproc
	.fill 16, 1, 0
	.cfi_endproc

	.macro alias name, binding
	\binding \name
	.type \name, %function
	.size \name, 16
\name:
	.endm
	alias __internal_copy, .globl
	alias cp, .local
	alias copy_bytes, .globl
	alias copy, .globl
	alias bcp, .weak
	.fill 16, 1, 0

	/* Data among the code ends the symbol before it. */
	.globl last
last:	.fill 16, 1, 0
	.type table, %object
table:	.fill 16, 1, 0
	.size table, 16

	.section .note.GNU-stack, "", %progbits
