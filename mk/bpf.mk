# The BPF programs: one object for both architectures, built into the program as a skeleton header.

BPF_SOURCES := $(sort $(shell find bpf -name '*.bpf.c'))
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
SKELETON := $(BUILD)/generated/programs.skel.h
# The compiler that runs here knows where the kernel's <asm/types.h> is.
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -ffreestanding -O2 -g -Iinclude -Ibpf \
	-idirafter /usr/include/$(shell uname -m)-linux-gnu -fdebug-prefix-map=$(CURDIR)=. \
	-Wall -Wextra -Wno-unused-parameter -Wno-unused-function -Wno-missing-field-initializers

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	@echo "  BPF $<"
	@$(CLANG) $(BPF_FLAGS) $(WERROR) -MMD -MP -c -o $@ $<

$(SKELETON): $(BUILD)/bpf/core/globals.bpf.o $(BPF_OBJECTS)
	@mkdir -p $(@D)
	@$(BPFTOOL) gen object $(@D)/programs.o $^
	@$(BPFTOOL) gen skeleton $(@D)/programs.o name programs > $@

SKELETON_USERS := $(shell find user/kernel user/sampler user/runtime -name '*.c')
$(SKELETON_USERS:%.c=$(BUILD)/%.o) $(SKELETON_USERS:%=tidy/%): $(SKELETON)

tidy/bpf/%: TIDY_FLAGS = $(BPF_FLAGS)
