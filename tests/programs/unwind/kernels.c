/* Spins below one of the functions of kernels.S, chosen by argv[1]. */
#include <string.h>
#include <sys/mman.h>

#include "../spin.h"

/* A frame record does not give the caller's stack pointer there, so the caller needs one too. */
#if defined(__aarch64__) && !defined(__clang__)
#pragma GCC optimize("no-omit-frame-pointer")
#endif

typedef void kernel(void (*callback)(void));
kernel no_table, wrong_table, template;

static FRAME void callback(void)
{
	spin(0.3);
}

static kernel *generate(kernel *model)
{
	enum {
		SIZE_BYTES = 64
	};
	char *code = mmap(NULL, SIZE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, model, SIZE_BYTES);
	__builtin___clear_cache(code, code + SIZE_BYTES);
	return (kernel *)code;
}

static FRAME void caller(kernel *function)
{
	function(callback);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	kernel *kernels[] = { no_table, wrong_table, generate(template), generate(no_table) };

	caller(kernels[(int)number_argument(argc, argv, 1, 0)]);
	return 0;
}
