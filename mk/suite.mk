# `make test-all`: every check, in parts that run side by side. Each logs to build/logs/.
#
#   live ----------------------------+-- asan --+-- guests-1
#   builds -- offline -- unit-tsan --+-- tsan --+-- guests-2
#                                    +-- lint
#
# Tests that record depend on timing, so no more than two of them run at once, and the live tests,
# which check figures, have no rival. The parts that only compute run at idle priority, on the
# processor time that is left. Only lint may be left none for minutes, as it has no time limits.

PARTS := live builds offline unit-tsan asan tsan lint guests-1 guests-2
# What there is time for here; `make test-sanitized` runs the rest too.
BOTH_TESTS := tests/offline/test_open.py tests/live/stacks/test_mapped_files.py \
	$(patsubst %,tests/live/recording/test_%.py,processes rings signals)
TSAN_TESTS := $(BOTH_TESTS) $(patsubst %,tests/live/daemon/test_%.py,daemon daemon_signals push)
ASAN_TESTS := $(BOTH_TESTS) tests/live/daemon tests/live/recording/test_probes.py
# About half of the guests' work.
FIRST_GUESTS := aarch64-linux or linux-6.1-oldest

LOGS := $(BUILD)/logs
PART = @scripts/run-part.sh $(LOGS)/$(@:part-%=%)
IDLE := chrt --idle 0
QUIET_MAKE = $(MAKE) -s -k
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=CI,PATH) env

.PHONY: test-needs test-all $(PARTS:%=part-%)

test-needs: $(BUILD)/node/installed pythons guests all test-tools

test-all: test-needs
	@rm -rf $(LOGS) && mkdir -p $(LOGS) && $(AS_ROOT) true
	@$(QUIET_MAKE) -j $(PARTS:%=part-%)
	@awk '{ p += $$1; f += $$3; s += $$5 } END { \
		print p " passed, " f " failed" (s ? ", " s " skipped" : ""); exit f > 0 }' \
		$(PARTS:%=$(LOGS)/%.count)

part-live:
	$(PART) $(AS_ROOT) $(PYTEST) tests/live
part-builds:
	$(PART) $(IDLE) $(QUIET_MAKE) -j$$(nproc --ignore=1) sanitized thread-sanitized vm-programs
part-offline: part-builds
	$(PART) $(IDLE) $(AS_ROOT) $(PYTEST) tests/unit tests/offline
part-unit-tsan: part-offline
	$(PART) $(IDLE) $(AS_ROOT) SANITIZER=thread $(PYTEST) tests/unit
part-lint: part-unit-tsan
	$(PART) $(IDLE) $(QUIET_MAKE) -j$$(nproc) lint
part-asan: part-live part-unit-tsan
	$(PART) $(AS_ROOT) SANITIZER=address $(PYTEST) $(ASAN_TESTS)
part-tsan: part-live part-unit-tsan
	$(PART) $(AS_ROOT) SANITIZER=thread $(PYTEST) $(TSAN_TESTS)
part-guests-1: part-asan part-tsan
	$(PART) $(AS_ROOT) $(PYTEST) tests/vm -k '$(FIRST_GUESTS)'
part-guests-2: part-asan part-tsan
	$(PART) $(AS_ROOT) $(PYTEST) tests/vm -k 'not ($(FIRST_GUESTS))'
