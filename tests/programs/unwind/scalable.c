/* Frames whose size depends on the length of SVE's vectors, which the program sets. */
#include <arm_sve.h>
#include <sys/prctl.h>

#include "../spin.h"

static FRAME void leaf(void *unused)
{
	__asm__ volatile("" : : "r"(unused) : "memory");
	spin(0.3);
}

static FRAME void scalable(void)
{
	svint64_t vector = svdup_s64(1);

	leaf(&vector);
	NO_TAIL_CALL();
}

int main(void)
{
	if (prctl(PR_SVE_SET_VL, 48) < 0)
		return 1;
	scalable();
	return 0;
}
