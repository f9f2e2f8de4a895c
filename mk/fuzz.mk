# libFuzzer under ASan and UBSan. `make fuzz FUZZ='cfi' FUZZ_SECONDS=60` runs one target briefly.

FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(sort $(wildcard tests/fuzz/fuzz_*.c)))
FUZZ_SECONDS ?= 600
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_RUNS := $(FUZZ:%=fuzz-%)

.PHONY: fuzz fuzzers fuzz-programs $(FUZZ_RUNS)

$(BUILD)/tests/fuzz/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/tests/unit/support.a $(ARCHIVE)
	@$(CC) $(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS) -lcmocka

fuzz-programs: $(FUZZ:%=$(BUILD)/tests/fuzz/fuzz_%)

fuzzers:
	@$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC=$(CLANG) \
		CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' fuzz-programs

$(FUZZ_RUNS): fuzz-%: all fuzzers
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(PYTHON) -B tests/fuzz/seeds_$*.py $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/tests/fuzz/fuzz_$* -max_total_time=$(FUZZ_SECONDS) -timeout=20 -close_fd_mask=3 \
		-print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$*

fuzz: $(FUZZ_RUNS)
