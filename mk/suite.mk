# `make test-all`: what CI runs, in parts that run side by side. Each logs to build/logs/.
#
#   live -- plain -------------------+-- asan -- tsan
#   builds -- offline -- unit-tsan --+-- guests
#                                    +-- lint
#
# Tests that record depend on timing, so no more than two of them run at once, and the live tests,
# which check figures, have no rival. The parts that only compute run at idle priority, on the
# processor time that is left. Only lint may be left none for minutes, as it has no time limits.

PARTS := live plain builds offline unit-tsan asan tsan lint guests
# These live tests run on the ASan build instead of the plain one, unless they cannot hold there.
# `make test` and `make test-sanitized` run every test on each build.
ASAN_TESTS := tests/live/daemon tests/live/stacks/test_mapped_files.py \
	$(patsubst %,tests/live/recording/test_%.py,probes processes rings signals)
TSAN_TESTS := tests/offline/test_open.py tests/live/daemon/test_daemon.py \
	tests/live/daemon/test_daemon_signals.py tests/live/recording/test_rings.py
THREADED_UNIT_TESTS := tests/unit/test_images.c tests/unit/test_workers.c
# The machine itself stands for a recent kernel; `make test-vm` boots this one too.
SPARED_GUEST := linux-6.12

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
	$(PART) $(AS_ROOT) $(PYTEST) tests/live $(ASAN_TESTS:%=--ignore=%)
part-plain: part-live
	$(PART) $(AS_ROOT) $(PYTEST) $(ASAN_TESTS) -m unsanitized
part-builds:
	$(PART) $(IDLE) $(QUIET_MAKE) -j$$(nproc --ignore=1) sanitized thread-sanitized vm-programs \
		THREAD_SANITIZED_UNITS='$(THREADED_UNIT_TESTS)'
part-offline: part-builds
	$(PART) $(IDLE) $(AS_ROOT) $(PYTEST) tests/unit tests/offline
part-unit-tsan: part-offline
	$(PART) $(IDLE) $(AS_ROOT) SANITIZER=thread $(PYTEST) $(THREADED_UNIT_TESTS)
part-lint: part-unit-tsan
	$(PART) $(IDLE) $(QUIET_MAKE) -j$$(nproc) lint
part-asan: part-plain part-unit-tsan
	$(PART) $(AS_ROOT) SANITIZER=address $(PYTEST) $(ASAN_TESTS) tests/offline/test_open.py
part-tsan: part-asan
	$(PART) $(AS_ROOT) SANITIZER=thread $(PYTEST) $(TSAN_TESTS)
part-guests: part-plain part-unit-tsan
	$(PART) $(AS_ROOT) $(PYTEST) tests/vm -k 'not $(SPARED_GUEST)'
