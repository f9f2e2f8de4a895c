# Tests. `make test` runs all that need no guest; TESTS='-k name' passes options to pytest.

UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
THREAD_SANITIZED_UNITS := $(UNIT_SOURCES)
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/support/*.c))
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tools/*.c))
SANITIZE := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
PYTEST = $(PYTHON) -B -m pytest

.PHONY: test test-sanitized test-programs test-tools unit-programs sanitized thread-sanitized

$(BUILD)/tests/unit/support.a: $(UNIT_SUPPORT)
	@rm -f $@
	@$(AR) rcsT $@ $^

$(UNIT_PROGRAMS) $(TEST_TOOLS): %: %.o $(BUILD)/tests/unit/support.a $(ARCHIVE)
	@$(CC) $(LINK) -o $@ $^ $(LIBS) -lcmocka -ldw

$(BUILD)/tests/tools/replay_recorded: LIBS += -Wl,--wrap=collector_handle_batch

unit-programs: $(UNIT_PROGRAMS)
test-tools: $(TEST_TOOLS)

# The program, its unit tests and its fuzz targets again, built by clang with ASan and UBSan.
sanitized:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CC=$(CLANG) CFLAGS='$(SANITIZE)' \
		all unit-programs fuzz-programs

thread-sanitized:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/thread-sanitized CC=$(CLANG) \
		CFLAGS='-O1 -g1 -fsanitize=thread' UNIT_SOURCES='$(THREAD_SANITIZED_UNITS)' \
		all unit-programs

$(BUILD)/node/installed: tests/package.json
	@mkdir -p $(@D)
	cp $< $(@D)
	npm install --prefix $(@D) --no-audit --no-fund --no-package-lock --loglevel=error
	@touch $@

test-programs: all test-tools sanitized $(BUILD)/node/installed

test: test-programs
	$(PYTEST) tests/unit tests/offline tests/live $(TESTS)

# The program under ASan and UBSan in every test that runs it, and under TSan where it has threads.
test-sanitized: test-programs thread-sanitized
	SANITIZER=address $(PYTEST) tests/offline tests/live $(TESTS)
	SANITIZER=thread $(PYTEST) tests/unit tests/offline/test_open.py tests/live $(TESTS)
