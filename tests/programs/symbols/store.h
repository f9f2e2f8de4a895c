// A small C++ program with each kind of name that a symbolizer must qualify.
#pragma once

#include "../spin.h"

namespace store
{
template <typename Price> struct Basket {
	Price sum;

	__attribute__((always_inline)) void weigh(double seconds)
	{
		spin(seconds); // line: weigh
		sum += 1;
	}
};

// Both units compile this, and the linker keeps one.
inline __attribute__((noinline)) int shared(int count)
{
	return count * count / 7;
}

void open(double seconds);
int audit(int count);
} // namespace store
