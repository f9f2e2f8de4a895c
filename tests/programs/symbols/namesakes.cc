// Functions that have one name in the source: overloads, and lambdas.
#include <string>
#include <vector>

#include "../spin.h"

namespace shop
{
struct Cart {
	FRAME void total()
	{
		spin(0.11);
	}
	FRAME void total() const
	{
		spin(0.12);
	}
};

FRAME void alone(const std::string &)
{
	spin(0.01);
}

FRAME void price(int)
{
	spin(0.13);
}

FRAME void price(const std::string &, Cart *)
{
	spin(0.14);
}

FRAME void sum(const std::vector<int> &)
{
	spin(0.02);
}

FRAME void sum(const std::vector<char> &)
{
	spin(0.03);
}

ALWAYS_INLINE void weigh(int)
{
	spin(0.04);
}

ALWAYS_INLINE void weigh(double)
{
	spin(0.05);
}

FRAME void visit()
{
	auto first = []() __attribute__((always_inline))
	{
		spin(0.06);
	};
	auto second = []() __attribute__((always_inline))
	{
		spin(0.07);
	};

	first();
	second();
	weigh(1);
	weigh(1.0);
}
} // namespace shop

int main()
{
	shop::Cart cart;

	cart.total();
	static_cast<const shop::Cart &>(cart).total();
	shop::price(1);
	shop::price("", &cart);
	shop::visit();
}
