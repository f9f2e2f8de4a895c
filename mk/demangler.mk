# LLVM's demangler, taken out of libc++abi with all else hidden. It calls the functions of
# user/symbol/llvm_demangler.c in place of the C library's, so that no symbol can end the program.

LIBCXXABI ?= -L=/usr/lib/llvm-19/lib -l:libc++abi.a
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

$(ARCHIVE): $(BUILD)/cxa_demangle.o

$(BUILD)/cxa_demangle.o: mk/demangler.mk
	@mkdir -p $(@D)
	@$(CC) -r -nostdlib -Wl,-u,__cxa_demangle,--force-group-allocation,--gc-sections -o $@ \
		$(LIBCXXABI) -lgcc_eh
	@$(OBJCOPY) --keep-global-symbol=llvm_cxa_demangle --redefine-sym __cxa_demangle=llvm_cxa_demangle \
		$(foreach name,malloc realloc free abort,--redefine-sym $(name)=llvm_demangler_$(name)) $@
