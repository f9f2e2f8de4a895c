# The BPF programs: objects for both architectures, built into the program as skeleton headers.
# One is the core with the samplers, and each runtime in bpf/runtimes makes another.

BPF_SOURCES := $(sort $(shell find bpf -name '*.bpf.c'))
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
BPF_RUNTIMES := $(sort $(notdir $(patsubst %/,%,$(dir $(wildcard bpf/runtimes/*/*.bpf.c)))))
SKELETONS := $(patsubst %,$(BUILD)/generated/%.skel.h,programs $(BPF_RUNTIMES:%=%_programs))
# The compiler that runs here knows where the kernel's <asm/types.h> is.
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -ffreestanding -O2 -g -Iinclude -Ibpf \
	-idirafter /usr/include/$(shell uname -m)-linux-gnu -fdebug-prefix-map=$(CURDIR)=. \
	-Wall -Wextra -Wno-unused-parameter -Wno-unused-function -Wno-missing-field-initializers

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	@echo "  BPF $<"
	@$(CLANG) $(BPF_FLAGS) $(WERROR) -MMD -MP -c -o $@ $<

$(SKELETONS): $(BUILD)/generated/%.skel.h: $(BUILD)/bpf/core/globals.bpf.o
	@mkdir -p $(@D)
	@$(BPFTOOL) gen object $(@D)/$*.o $^
	@$(BPFTOOL) gen skeleton $(@D)/$*.o name $* > $@

$(BUILD)/generated/programs.skel.h: $(filter-out $(BUILD)/bpf/runtimes/%,$(BPF_OBJECTS))
$(foreach name,$(BPF_RUNTIMES),$(eval $(BUILD)/generated/$(name)_programs.skel.h: \
	$(filter $(BUILD)/bpf/runtimes/$(name)/%,$(BPF_OBJECTS))))

SKELETON_USERS := $(shell find user/kernel user/sampler user/runtime -name '*.c')
$(SKELETON_USERS:%.c=$(BUILD)/%.o) $(SKELETON_USERS:%=tidy/%): $(SKELETONS)

tidy/bpf/%: TIDY_FLAGS = $(BPF_FLAGS)
