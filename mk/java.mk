# The JVMs that Debian 12 lacks, from conda-forge. Without micromamba, their tests are skipped.

MICROMAMBA ?= $(shell command -v micromamba)
java_tools = $(if $(MICROMAMBA),$(1:%=$(BUILD)/java%/bin/java))
GUEST_JAVA_TESTS := $(addprefix test-guest-java,8 11 17 21 25)

.PHONY: javas test-runtimes test-javas $(GUEST_JAVA_TESTS)

$(BUILD)/java%/bin/java:
	$(MICROMAMBA) create --yes --quiet --prefix $(abspath $(BUILD)/java$*) --no-deps \
		--override-channels --channel conda-forge openjdk=$*

# Only Debian's unstable suite has every version.
$(BUILD)/vm/arm64-java%/fetched: scripts/fetch_guest_runtime.sh
	$< $(@D) $(if $(filter 17,$*),bookworm,unstable) openjdk-$*-jre-headless
	@touch $@

guests: $(BUILD)/vm/arm64-java17/fetched

javas test-programs test-needs bench: $(call java_tools,8 25)

test-javas: all $(call java_tools,8 11 21 25)
	EVERY_RUNTIME=1 $(PYTEST) tests/live/runtimes/test_java.py $(TESTS)

# One boot for each, as the guest holds its JVM in memory.
$(GUEST_JAVA_TESTS): test-guest-java%: vm-programs $(BUILD)/vm/arm64-java%/fetched
	GUEST_JAVA=$* EVERY_RUNTIME=1 $(PYTEST) tests/vm/test_java_frames.py $(TESTS)

test-runtimes: test-javas $(GUEST_JAVA_TESTS)
