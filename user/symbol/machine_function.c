#include "symbol/machine_function.h"

#include "symbol/plt.h"

enum {
	X86_JUMP_BYTES = 5,
	X86_JUMP_OPCODE = 0xe9,
	X86_ENDBR_BYTES = 4,
};

/* Some kernels' vDSO exports a bare jump to a function that does the work and has no symbol. */
static const char *vdso_export_leading_to(const struct object *object,
					  const struct symbol_table *symbols, uint64_t start)
{
	if (object->elf_machine != EM_X86_64 || strcmp(object->path, "[vdso]") != 0)
		return NULL;
	vec_for_each(symbol, &symbols->symbols) {
		uint64_t end = symbol->relative_address + symbol->size_bytes;
		struct reader code = { .bytes = object_bytes_at(object, end - X86_JUMP_BYTES) };

		if (symbol->size_bytes <= X86_ENDBR_BYTES + X86_JUMP_BYTES &&
		    reader_u8(&code) == X86_JUMP_OPCODE &&
		    end + (int32_t)reader_u32(&code) == start)
			return symbol->name;
	}
	return NULL;
}

/* A C library's symbol for the code that handlers return to is local, and has no size. */
static bool find_signal_return(const struct object *object, uint64_t relative_address,
			       struct machine_function *out)
{
	/* mov $__NR_rt_sigreturn, %rax or %eax; syscall */
	static const struct bytes forms[] = {
		{ (const uint8_t *)"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9 },
		{ (const uint8_t *)"\xb8\x0f\0\0\0\x0f\x05", 7 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms) && object->elf_machine == EM_X86_64; i++) {
		for (uint64_t back = 0; back < forms[i].size; back++) {
			struct bytes code = object_bytes_at(object, relative_address - back);

			*out = (struct machine_function){ relative_address - back, forms[i].size,
							  "__restore_rt" };
			if (code.size >= forms[i].size &&
			    memcmp(code.data, forms[i].data, forms[i].size) == 0)
				return true;
		}
	}
	return false;
}

/* With no size, a symbol holds only what cannot belong to a function that lost its name. */
static bool find_unsized(const struct symbol_table *symbols, struct function_bounds *bounds,
			 const struct symbol *symbol, uint64_t relative_address,
			 struct machine_function *out)
{
	uint64_t start, end;

	if (!symbols->has_local_symbols ||
	    (function_bounds_find(bounds, symbol->relative_address, &start, &end) &&
	     end <= relative_address))
		return false;
	*out = (struct machine_function){ symbol->relative_address, symbol->size_bytes,
					  symbol->name };
	return true;
}

bool machine_function_find(const struct object *object, const struct symbol_table *symbols,
			   struct function_bounds *bounds, uint64_t relative_address,
			   struct machine_function *out)
{
	const struct symbol *symbol = symbol_table_find(symbols, relative_address), *first;
	struct plt_stub stub;
	uint64_t start, end;

	if (symbol && !symbol->is_unsized) {
		*out = (struct machine_function){ symbol->relative_address, symbol->size_bytes,
						  symbol->name };
		return true;
	}
	if (plt_find_stub(object, symbols, relative_address, &stub)) {
		*out = (struct machine_function){ stub.relative_address, stub.size_bytes,
						  stub.target, true };
		return true;
	}
	if (find_signal_return(object, relative_address, out))
		return true;
	if (!function_bounds_find(bounds, relative_address, &start, &end))
		return symbol && find_unsized(symbols, bounds, symbol, relative_address, out);

	/* The unwind table's bounds win over labels, and the symbol at their start names them. */
	first = symbol_table_find(symbols, start);
	*out = (struct machine_function){ start, end - start };
	if (first && first->is_unsized && first->relative_address == start)
		out->symbol = first->name;
	else
		out->symbol = vdso_export_leading_to(object, symbols, start);
	return true;
}
