#include "base/text.h"
#include "base/vec.h"
#include "support/test.h"
#include "symbol/demangle.h"
#include "symbol/kernel_lookup.h"

TEST(symbols_become_the_names_of_source_functions)
{
	static const char *const cases[][3] = {
		{ "memcpy@@GLIBC_2.14", "memcpy", "memcpy" },
		{ "parse.part.0.cold", "parse", "parse.part.0.cold" },
		{ "main._omp_fn.0", "main._omp_fn.0", "main._omp_fn.0" },
		{ "table.partition", "table.partition", "table.partition" },
		{ "_ZN2ns1fIiEET_S1_.isra.0", "ns::f<int>", "ns::f<int>.isra.0" },
		{ "_ZN3app3run17h0123456789abcdefE.llvm.42", "app::run", "app::run.llvm.42" },
		{ "_RNvCs1234_3app3run", "app::run", "app::run" },
		{ "_ZN2ns5innerITkSt8integralmEET_S2_.cold", "ns::inner<unsigned long>",
		  "ns::inner<unsigned long>.cold" },
		{ "_Z5outerImQ8integralIT_EES0_S0_", "outer<unsigned long>",
		  "outer<unsigned long>" },
		{ "camlStdlib__List.map_482", "Stdlib.List.map", "Stdlib.List.map" },
		{ "camlStdlib__List__rev_map_87", "Stdlib.List.rev_map", "Stdlib.List.rev_map" },
		{ "camlParser$fun_913", "Parser.fun_913", "Parser.fun_913" },
		{ "camlMonad.$3e$3e$3d_271", "Monad.>>=", "Monad.>>=" },
		{ "caml_hash", "caml_hash", "caml_hash" },
		{ "_Zebra", "_Zebra", "_Zebra" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *function = symbol_function_name(cases[i][0]);
		AUTO_FREE char *piece = symbol_piece_name(cases[i][0]);

		assert_string_equal(function, cases[i][1]);
		assert_string_equal(piece, cases[i][2]);
	}
}

TEST(a_long_symbol_is_demangled)
{
	AUTO_FREE char *symbol = xasprintf("_ZN2ns2000x%01999dEv", 0);
	AUTO_FREE char *name = symbol_function_name(symbol);

	assert_true(text_starts_with(name, "ns::x000"));
}

/* Each template argument is a pair of the one before. */
static char *doubling_symbol(const char *ending)
{
	char *symbol = xstrdup("_Z1fI1pIiiE");

	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++) {
		AUTO_FREE char *shorter = symbol;

		symbol = xasprintf("%sS0_IS%c_S%c_E%s", shorter, *digit, *digit,
				   digit[1] ? "" : ending);
	}
	return symbol;
}

TEST(a_symbol_that_stands_for_gigabytes_is_cut_short)
{
	AUTO_FREE char *symbol = doubling_symbol("Evv");
	AUTO_FREE char *name = symbol_function_name(symbol);

	assert_true(text_starts_with(name, "f<p<int, int>, p<p<int, int>, p<int, int> >"));
	assert_true(text_ends_with(name, "..."));
}

TEST(a_constrained_one_that_stands_for_gigabytes_is_left_as_it_is)
{
	AUTO_FREE char *symbol = doubling_symbol("Tk1CiEvv");
	AUTO_FREE char *name = symbol_function_name(symbol);

	assert_string_equal(name, symbol);
}

TEST(a_constrained_template_has_its_parameters_and_no_result)
{
	AUTO_FREE char *parameters =
		symbol_parameters("_Z5innerITkSt8integralmEvPT_", "inner<unsigned long>");

	assert_string_equal(parameters, "(unsigned long*)");
}

TEST(the_kernels_answer_gives_name_bounds_and_module)
{
	struct kernel_symbol in_module = { "ext4_sync.cold+0x10/0x48 [ext4]" };
	struct kernel_symbol unknown = { "0xffffffffc0001000" }, beyond = { "_etext+0x40/0x10" };

	assert_true(kernel_symbol_parse(&in_module, 0x1010));
	assert_string_equal(in_module.name, "ext4_sync.cold");
	assert_string_equal(in_module.module, "[ext4]");
	assert_int_equal(in_module.runtime_address, 0x1000);
	assert_int_equal(in_module.size_bytes, 0x48);
	assert_false(kernel_symbol_parse(&unknown, 0x1010));
	assert_false(kernel_symbol_parse(&beyond, 0x1010));
}
