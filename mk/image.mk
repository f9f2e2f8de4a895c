# `make image`: a container image, with no container engine. `make test-deployment` runs it, and
# shows the manifest to a real API server, which comes from conda-forge.
# Both need `scripts/install-packages.sh deployment`.

MICROMAMBA ?= $(shell command -v micromamba)

.PHONY: image test-deployment

image: $(BUILD)/plumbline
	rm -rf $(BUILD)/image && mkdir $(BUILD)/image
	$(CC) -shared -o $(BUILD)/image/late.so -Wl,--no-as-needed $(LATE_LIBS)
	packaging/image.sh $(BUILD)/image $< $(VERSION)

$(BUILD)/kubernetes/bin/kube-apiserver:
	$(MICROMAMBA) create --yes --quiet --prefix $(abspath $(BUILD)/kubernetes) \
		--override-channels --channel conda-forge kubernetes-server kubernetes-client etcd

test-deployment: image $(BUILD)/kubernetes/bin/kube-apiserver
	$(PYTEST) tests/deployment $(TESTS)
