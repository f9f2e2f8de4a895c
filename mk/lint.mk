# Linters and type checkers. `make lint FILES='a.c b.py'` checks only those; `make format` fixes.

FILES ?= $(sort $(shell find user arch bpf web include tests scripts packaging .ci -type f))
LINT_C := $(filter %.c %.h %.cc,$(FILES))
LINT_PYTHON := $(filter %.py,$(FILES))
LINT_TYPED_PYTHON := $(filter scripts/% tests/bench/%,$(LINT_PYTHON))
LINT_SHELL := $(filter %.sh %.bash .ci/run,$(FILES))
TIDY := $(addprefix tidy/,$(filter %.c %.cc,$(FILES)))
TIDY_FLAGS = -std=gnu11 $(DEFINES) $(INCLUDES) $(WARNINGS)
# The analyzer's own budget of paths for each function takes six times as long.
ANALYZER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=10000

.PHONY: lint format $(TIDY)

# The programs that tests record are built with no flags of ours.
tidy/tests/programs/%.c: TIDY_FLAGS = -std=gnu11 -Iinclude -Itests/programs -D_GNU_SOURCE= \
	-isystem /usr/include/python3.11 $(addprefix -isystem /usr/lib/jvm/default-java/,include include/linux)
tidy/tests/programs/unwind/scalable.c: TIDY_FLAGS = --target=aarch64-linux-gnu -march=armv8-a+sve
tidy/tests/programs/%.cc: TIDY_FLAGS = -std=gnu++17 -Iinclude

$(TIDY): tidy/%:
	@clang-tidy --quiet $* -- $(TIDY_FLAGS) $(ANALYZER_BUDGET) 2>/dev/null

lint: $(TIDY)
	$(if $(LINT_C),@clang-format --dry-run -Werror $(LINT_C))
	$(if $(LINT_PYTHON),@$(PYTHON) -m flake8 --max-line-length 100 $(LINT_PYTHON))
	$(if $(LINT_TYPED_PYTHON),@$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy $(LINT_TYPED_PYTHON))
	$(if $(LINT_SHELL),@shellcheck $(LINT_SHELL))
	@$(PYTHON) scripts/check_layers.py

format:
	@clang-format -i $(LINT_C)
