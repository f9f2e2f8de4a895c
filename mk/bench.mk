# Benchmarks, as ratios to peers in the same run. `make bench BENCH='cost symbols'` runs only those.

BENCH ?= $(patsubst tests/bench/bench_%.py,%,$(sort $(wildcard tests/bench/bench_*.py)))

.PHONY: bench

bench: all test-tools $(BUILD)/node/installed
	@set -e; for name in $(BENCH); do $(PYTHON) -B tests/bench/bench_$$name.py; done
