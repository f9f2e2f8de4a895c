/* Runs the tests that registered themselves, or those whose names match the argument, a glob. */
#include <stdlib.h>

#include "test.h"

static struct CMUnitTest *tests;
static size_t test_count;

void test_register(const char *name, CMUnitTestFunction function)
{
	struct CMUnitTest *grown = reallocarray(tests, test_count + 1, sizeof(*tests));

	if (!grown)
		abort();
	tests = grown;
	tests[test_count++] = (struct CMUnitTest){ .name = name, .test_func = function };
}

int main(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests("tests", tests, test_count, NULL, NULL) != 0;
}
