#include "symbol/machine_function.h"

#include <elf.h>

#include "symbol/plt.h"

bool machine_function_find(const struct object *object, const struct symbol_table *symbols,
			   uint64_t relative_address, struct machine_function *out)
{
	const struct symbol *symbol = symbol_table_find(symbols, relative_address);
	struct plt_stub stub;

	if (symbol && (!symbol->is_unsized || symbols->has_local_symbols)) {
		*out = (struct machine_function){ symbol->relative_address, symbol->size_bytes,
						  symbol->name };
		return true;
	}
	if (plt_find_stub(object, symbols, relative_address, &stub)) {
		*out = (struct machine_function){ stub.relative_address, stub.size_bytes,
						  stub.target, true };
		return true;
	}
	return false;
}
