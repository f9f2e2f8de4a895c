# The versions of PHP and Ruby that the tests record, besides Debian's.

PHP_VERSIONS := 7.4 8.0 8.1 8.5
RUBY_VERSIONS := 3.1 3.2 3.3 3.4 4.0
MICROMAMBA ?= $(shell command -v micromamba)
CONDA_PHPS = $(if $(MICROMAMBA),$(patsubst %,$(BUILD)/php%/bin/php,$1))
CONDA_RUBIES = $(if $(MICROMAMBA),$(patsubst %,$(BUILD)/ruby%/bin/ruby,$1))

.PHONY: rubies test-php test-ruby test-scripts-aarch64

$(call CONDA_PHPS,$(PHP_VERSIONS)): $(BUILD)/php%/bin/php:
	$(MICROMAMBA) create --yes --quiet --prefix $(abspath $(BUILD)/php$*) \
		--override-channels --channel conda-forge php=$*

$(call CONDA_RUBIES,$(RUBY_VERSIONS)): $(BUILD)/ruby%/bin/ruby:
	$(MICROMAMBA) create --yes --quiet --prefix $(abspath $(BUILD)/ruby$*) \
		--override-channels --channel conda-forge ruby=$*

rubies: $(call CONDA_RUBIES,$(lastword $(RUBY_VERSIONS)))

test-needs test-programs bench: rubies

test-php: all test-tools $(call CONDA_PHPS,$(PHP_VERSIONS))
	PHP_VERSIONS='debian $(PHP_VERSIONS)' $(PYTEST) tests/live/runtimes/test_php.py $(TESTS)

test-ruby: all test-tools $(call CONDA_RUBIES,$(RUBY_VERSIONS))
	RUBY_VERSIONS='debian $(RUBY_VERSIONS)' $(PYTEST) tests/live/runtimes/test_ruby.py $(TESTS)

$(BUILD)/vm/arm64-scripts/fetched: scripts/fetch_guest_scripts.sh
	$< $(@D)
	@touch $@

test-scripts-aarch64: vm-programs $(BUILD)/vm/arm64-scripts/fetched
	EVERY_RUNTIME=1 $(PYTEST) tests/vm/test_script_frames.py $(TESTS)

test-runtimes: test-php test-ruby test-scripts-aarch64
