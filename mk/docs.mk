# The generated part of the docs. A test fails while it is out of date.

.PHONY: settings-reference

settings-reference: $(BUILD)/tests/tools/settings_reference
	$< > docs/settings.md
