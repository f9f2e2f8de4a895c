# The runtimes that Debian 12 lacks, from conda-forge. Without micromamba, their tests are skipped.

MICROMAMBA ?= $(shell command -v micromamba)
PYTHONS := $(if $(MICROMAMBA),$(BUILD)/python3.12/bin/python3 $(BUILD)/python3.13/bin/python3)

.PHONY: pythons

$(BUILD)/python%/bin/python3:
	$(MICROMAMBA) create --yes --quiet --prefix $(abspath $(BUILD)/python$*) \
		--override-channels --channel conda-forge python=$*

pythons test-programs bench: $(PYTHONS)

# Its dependencies are a C compiler, and the system's will do.
$(BUILD)/ocaml/bin/ocamlopt:
	$(MICROMAMBA) create --yes --quiet --prefix $(abspath $(BUILD)/ocaml) --no-deps \
		--override-channels --channel conda-forge ocaml=5.3

test-needs test-programs: $(if $(MICROMAMBA),$(BUILD)/ocaml/bin/ocamlopt)
