// A server with a hot line, a contended lock, a slow request and a leak, for the manual's examples.
#include <mutex>
#include <thread>
#include <unistd.h>

#include "plumbline/marker.h"

namespace shop
{
static std::mutex ledger;

struct Cart {
	__attribute__((noinline)) static unsigned price(unsigned items)
	{
		volatile unsigned sum = 1;

		while (items--)
			sum = sum * 31 % (items | 1) + 7; // the hot line
		return sum;
	}
};

__attribute__((noinline)) void ask_bank()
{
	usleep(1000000);
	__asm__ volatile("");
}

__attribute__((noinline)) void book()
{
	std::lock_guard<std::mutex> guard(ledger); // the contended lock

	usleep(20000);
}

__attribute__((noinline)) void serve(const char *path, bool pays)
{
	PLUMBLINE_SCOPE("Request", path);
	Cart::price(1000000);
	if (pays)
		ask_bank();
	else
		book();
}

char *volatile page, *volatile receipt;

__attribute__((noinline)) void render()
{
	delete[](page = new char[4 << 20]);
}

__attribute__((noinline)) void print_receipt()
{
	receipt = new char[1 << 20]; // the leak
}

__attribute__((noinline)) void work(bool pays)
{
	for (int i = 0; i < 3; i++) {
		serve("/cart", false);
		render();
		print_receipt();
	}
	if (pays)
		serve("/checkout", true);
}
} // namespace shop

int main()
{
	std::thread others[5];

	for (auto &other : others)
		other = std::thread(shop::work, false);
	shop::work(true);
	for (auto &other : others)
		other.join();
}
