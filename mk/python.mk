# The runtimes that Debian 12 lacks, from conda-forge. Without micromamba, their tests are skipped.

MICROMAMBA ?= $(shell command -v micromamba)
python_tools = $(if $(MICROMAMBA),$(1:%=$(BUILD)/python%/bin/python3))
PYTHONS := $(call python_tools,3.9 3.13 3.14t)
EVERY_PYTHON := $(PYTHONS) $(call python_tools,3.10 3.12 3.13t 3.14 3.15)

.PHONY: pythons test-pythons

# A version that ends in t is a free-threaded build.
$(BUILD)/python%/bin/python3:
	$(MICROMAMBA) create --yes --quiet --prefix $(abspath $(BUILD)/python$*) \
		--override-channels --channel conda-forge \
		$(if $(filter %t,$*),python-freethreading=$(*:%t=%),python=$*)

pythons test-programs: $(PYTHONS)
bench: $(EVERY_PYTHON)

test-pythons: all test-tools $(EVERY_PYTHON)
	EVERY_RUNTIME=1 $(PYTEST) tests/live/runtimes/test_python.py $(TESTS)

test-runtimes: test-pythons

# Its dependencies are a C compiler, and the system's will do.
$(BUILD)/ocaml/bin/ocamlopt:
	$(MICROMAMBA) create --yes --quiet --prefix $(abspath $(BUILD)/ocaml) --no-deps \
		--override-channels --channel conda-forge ocaml=5.3

test-needs test-programs: $(if $(MICROMAMBA),$(BUILD)/ocaml/bin/ocamlopt)
