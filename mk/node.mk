# The versions of Node.js that the tests record, besides the one on the PATH.

NODE_VERSIONS := 18 20 22 24 25 26
CONDA_NODES = $(if $(MICROMAMBA),$(patsubst %,$(BUILD)/nodejs-%/bin/node,$1))
MICROMAMBA ?= $(shell command -v micromamba)
# On aarch64, those of these Debian suites.
GUEST_NODE_TESTS := $(addprefix test-guest-node-,bookworm trixie unstable)

.PHONY: nodes test-runtimes test-nodes $(GUEST_NODE_TESTS)

$(NODE_VERSIONS:%=$(BUILD)/nodejs-%/bin/node): $(BUILD)/nodejs-%/bin/node:
	$(MICROMAMBA) create --yes --quiet --prefix $(abspath $(BUILD)/nodejs-$*) \
		--override-channels --channel conda-forge nodejs=$*

$(BUILD)/nodejs-debian/bin/node:
	scripts/fetch_node.sh $(BUILD)/nodejs-debian

# Debian's is also the oldest.
nodes: $(BUILD)/nodejs-debian/bin/node $(call CONDA_NODES,$(lastword $(NODE_VERSIONS)))

test-needs test-programs bench: nodes

test-nodes: all nodes $(call CONDA_NODES,$(NODE_VERSIONS)) $(BUILD)/node/installed
	NODE_VERSIONS='debian $(NODE_VERSIONS)' $(PYTEST) tests/live/runtimes/test_javascript.py $(TESTS)

$(BUILD)/vm/arm64-node-%/fetched: scripts/fetch_guest_runtime.sh
	$< $(@D) $* nodejs
	@touch $@

$(GUEST_NODE_TESTS): test-guest-node-%: vm-programs $(BUILD)/vm/arm64-node-%/fetched
	GUEST_NODE=$* $(PYTEST) tests/vm/test_javascript_frames.py -k aarch64 $(TESTS)

test-runtimes: test-nodes $(GUEST_NODE_TESTS)
