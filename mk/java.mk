# The JVMs that Debian 12 lacks, from conda-forge. Without micromamba, their tests are skipped.

MICROMAMBA ?= $(shell command -v micromamba)
java_tools = $(if $(MICROMAMBA),$(1:%=$(BUILD)/java%/bin/java))

.PHONY: javas test-runtimes test-javas

$(BUILD)/java%/bin/java:
	$(MICROMAMBA) create --yes --quiet --prefix $(abspath $(BUILD)/java$*) --no-deps \
		--override-channels --channel conda-forge openjdk=$*

javas test-programs test-needs bench: $(call java_tools,8 25)

test-javas: all $(call java_tools,8 11 21 25)
	EVERY_RUNTIME=1 $(PYTEST) tests/live/runtimes/test_java.py $(TESTS)

test-runtimes: test-javas
