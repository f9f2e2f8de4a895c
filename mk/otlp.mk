# OpenTelemetry's own encoder and decoder, from conda-forge: the tests' oracle for OTLP.

MICROMAMBA ?= $(shell command -v micromamba)

$(BUILD)/otlp/bin/python3:
	$(MICROMAMBA) create --yes --quiet --prefix $(abspath $(BUILD)/otlp) \
		--override-channels --channel conda-forge python=3.13 opentelemetry-proto=1.45

test-needs test-programs: $(if $(MICROMAMBA),$(BUILD)/otlp/bin/python3)
