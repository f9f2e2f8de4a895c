/* clang-format off */
/* Shared by the programs in assembly. */
#define FUNCTION(name) .text; .globl name; .type name, %function; name:
#define END(name) .size name, . - name

	.section .note.GNU-stack, "", %progbits
