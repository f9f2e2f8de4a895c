# The Pythons that Debian 12 lacks, from conda-forge. Without micromamba, their tests are skipped.

MICROMAMBA ?= $(shell command -v micromamba)
PYTHONS := $(if $(MICROMAMBA),$(BUILD)/python3.12/bin/python3 $(BUILD)/python3.13/bin/python3)

.PHONY: pythons

$(BUILD)/python%/bin/python3:
	$(MICROMAMBA) create --yes --quiet --prefix $(abspath $(BUILD)/python$*) \
		--override-channels --channel conda-forge python=$*

pythons test-programs bench: $(PYTHONS)
