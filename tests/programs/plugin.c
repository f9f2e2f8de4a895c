/* Built with a name for its busy function, and with a frame size that changes its unwind rules. */
#include "spin.h"

#ifndef WORK
#define WORK work
#define FRAME_BYTES 8
#endif

void plugin_entry(void);

static FRAME void WORK(void)
{
	volatile char frame[FRAME_BYTES] = { 0 };

	spin(0.005 + frame[0]);
}

void plugin_entry(void)
{
	WORK();
	NO_TAIL_CALL();
}
