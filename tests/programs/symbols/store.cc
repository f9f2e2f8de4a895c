#include "store.h"

namespace store
{
namespace
{
inline __attribute__((always_inline)) void pay(double seconds)
{
	Basket<long>().weigh(seconds); // line: pay
}
} // namespace

FRAME void open(double seconds)
{
	auto serve = [seconds]() __attribute__((always_inline))
	{
		pay(seconds); // line: serve
	};

	serve(); // line: open
	NO_TAIL_CALL();
}
} // namespace store

int main(int argc, char **argv)
{
	store::open(number_argument(argc, argv, 1, 0.3));
	return store::audit(argc) + store::shared(argc) < 0;
}
