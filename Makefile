# `make` builds build/plumbline. The other targets are in mk/, one file a subject.

VERSION := 0.2.0
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(firstword $(wildcard /usr/sbin/bpftool) bpftool)
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-missing-field-initializers $(WERROR)
INCLUDES := -Iinclude -Iuser -Iarch -Ibpf -isystem $(BUILD)/generated
DEFINES := -D_GNU_SOURCE -DPLUMBLINE_VERSION='"$(VERSION)"'
HARDENING := -fstack-protector-strong -fPIE
COMPILE = -std=gnu11 $(DEFINES) $(INCLUDES) $(WARNINGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS)
LINK = -pie -Wl,--as-needed,-z,relro,-z,now $(CFLAGS) $(LDFLAGS)
LIBS := -lbpf -lelf -lz -ldeflate -lzstd -llzma -lZydis -liberty -lcyaml -lyaml -lyajl -lunistring \
	-lm -pthread
# Loaded on first use; see user/base/late_library.h.
LATE_LIBS := -lcurl -ldebuginfod -lmicrohttpd -lpfm

SOURCES := $(sort $(shell find user arch -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/user/app/main.o
ARCHIVE := $(BUILD)/libplumbline.a

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/plumbline

$(BUILD)/plumbline: $(MAIN) $(ARCHIVE)
	$(CC) $(LINK) -o $@ $^ $(LIBS)

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	@rm -f $@
	@$(AR) rcsT $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(COMPILE) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(addprefix $(BUILD)/,arch bpf tests user) -name '*.d' 2>/dev/null)
