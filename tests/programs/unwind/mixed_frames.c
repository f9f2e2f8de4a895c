/* Spins for argv[1] seconds below the functions of mixed_frames.S. */
#include "../spin.h"

void framed(void (*callback)(void));

static double seconds;

static FRAME void leaf(void)
{
	spin(seconds);
}

int main(int argc, char **argv)
{
	seconds = number_argument(argc, argv, 1, 0.3);
	framed(leaf);
	return 0;
}
