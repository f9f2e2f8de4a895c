#include <algorithm>
#include <cstdio>

#include "store.h"

namespace store
{
// Inlined at one call and not at the other.
template <typename Count> static inline Count tally(Count count)
{
	for (Count i = count; i < 100; i += 3)
		count += std::printf("%ld\n", (long)i);
	return count;
}

// Nothing calls this, so --gc-sections leaves its debug information pointing at nothing.
int unused(int *counts, int count)
{
	std::sort(counts, counts + count);
	return counts[count / 2];
}

FRAME __attribute__((cold)) static void complain(int count)
{
	std::fprintf(stderr, "%d is too many\n", count);
}

__attribute__((flatten)) int audit(int count)
{
	long (*volatile later)(long) = tally<long>;

	if (count > 1000) {
		complain(count);
		abort();
	}
	if (count > 50)
		count = (int)(tally<long>(count) + later(count));
	return shared(count);
}
} // namespace store
