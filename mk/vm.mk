# Tests in QEMU guests with Debian's kernels. TESTS='-k aarch64' passes options to pytest.

VM := $(BUILD)/vm
ARM64_CC ?= aarch64-linux-gnu-gcc
ARM64_ROOT := $(abspath $(VM)/arm64/root)
ARM64_LIBRARIES := $(ARM64_ROOT)/usr/lib/aarch64-linux-gnu:$(ARM64_ROOT)/lib/aarch64-linux-gnu

.PHONY: test-vm guests vm-programs

$(VM)/amd64/fetched: KERNELS := 6.1 6.1-oldest
$(VM)/arm64/fetched: KERNELS := 6.1
$(VM)/%/fetched: scripts/fetch_guest.sh scripts/packages/build.txt
	KERNELS='$(KERNELS)' $< $* $(@D)
	@touch $@

# Only Debian's security updates have this one, and not every system lists those.
$(VM)/amd64/kernel-6.12: | $(VM)/amd64/fetched
	KERNELS=6.12 scripts/fetch_guest.sh amd64 $(@D)

guests: $(VM)/amd64/fetched $(VM)/arm64/fetched

vm-programs: all guests
	@$(MAKE) --no-print-directory BUILD=$(VM)/aarch64 \
		CC='$(ARM64_CC) --sysroot=$(ARM64_ROOT)' CFLAGS=-O2 \
		LDFLAGS='-Wl,-rpath-link=$(ARM64_LIBRARIES)' all

test-vm: vm-programs $(VM)/amd64/kernel-6.12
	$(PYTEST) tests/vm --verbosity=1 $(TESTS)
