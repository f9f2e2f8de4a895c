// Markers, a USDT probe, and functions to trace that return, jump, recurse and throw.
#include <cstdio>
#include <stdexcept>
#include <string>
#include <sys/sdt.h>
#include <unistd.h>

#include "plumbline/marker.h"
#include "spin.h"

namespace shop
{
FRAME void checkout(int round)
{
	PLUMBLINE_SCOPE("Checkout", nullptr);
	spin(0.005);
	if (round % 2)
		throw std::runtime_error("declined");
}
} // namespace shop

// An optimizing compiler makes this a jump into the C library.
extern "C" FRAME int nap(unsigned int microseconds)
{
	return usleep(microseconds);
}

extern "C" FRAME void recurse(int levels)
{
	usleep(2000);
	if (levels > 1)
		recurse(levels - 1);
	NO_TAIL_CALL();
}

static FRAME void emit_markers()
{
	PLUMBLINE_MARK("First", "hello");
	PLUMBLINE_MARK("Odd", "</script>\n\"\xff");
	PLUMBLINE_MARK(std::string(100, 'n').c_str(), std::string(1000, 't').c_str());
	PLUMBLINE_END("Never begun");
	PLUMBLINE_BEGIN("Request", "outer");
	PLUMBLINE_BEGIN("Request", "inner");
	usleep(10000);
	PLUMBLINE_END("Request");
	usleep(10000);
	PLUMBLINE_END("Request");
	PLUMBLINE_BEGIN("Never ended", nullptr);
}

int main()
{
	int caught = 0;

	emit_markers();
	for (int round = 0; round < 10; round++) {
		DTRACE_PROBE2(shop, round, round, -7);
		nap(3000);
		try {
			shop::checkout(round);
		} catch (const std::runtime_error &) {
			caught++;
		}
	}
	recurse(3);
	printf("%d %d\n", caught, (int)PLUMBLINE_ENABLED());
}
