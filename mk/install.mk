# `make install` and `make uninstall`, with PREFIX and DESTDIR, and `make deb`.

PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)
ZSH_COMPLETIONS ?= share/zsh/site-functions

.PHONY: install uninstall deb

$(BUILD)/plumbline.1: $(BUILD)/plumbline packaging/manual.sh packaging/manual.awk packaging/manual.end
	packaging/manual.sh $< > $@

install: $(BUILD)/plumbline $(BUILD)/plumbline.1
	install -D $(BUILD)/plumbline "$(INSTALL_ROOT)/bin/plumbline"
	install -Dm644 $(BUILD)/plumbline.1 "$(INSTALL_ROOT)/share/man/man1/plumbline.1"
	install -Dm644 include/plumbline/marker.h "$(INSTALL_ROOT)/include/plumbline/marker.h"
	install -Dm644 packaging/completion.bash "$(INSTALL_ROOT)/share/bash-completion/completions/plumbline"
	install -Dm644 packaging/completion.zsh "$(INSTALL_ROOT)/$(ZSH_COMPLETIONS)/_plumbline"
	install -Dm644 -t "$(INSTALL_ROOT)/share/doc/plumbline" docs/*
	install -Dm644 -t "$(INSTALL_ROOT)/share/doc/plumbline/examples" configs/*.yaml
	install -Dm644 -t "$(INSTALL_ROOT)/share/doc/plumbline/examples/kubernetes" configs/kubernetes/*
	sed 's|/usr/local/bin/|$(PREFIX)/bin/|' configs/plumbline.service | \
		install -Dm644 /dev/stdin "$(INSTALL_ROOT)/lib/systemd/system/plumbline.service"

uninstall:
	cd "$(INSTALL_ROOT)" && rm -rf bin/plumbline share/man/man1/plumbline.1 include/plumbline \
		share/bash-completion/completions/plumbline $(ZSH_COMPLETIONS)/_plumbline \
		share/doc/plumbline lib/systemd/system/plumbline.service

deb: $(BUILD)/plumbline $(BUILD)/plumbline.1
	rm -rf $(BUILD)/package
	$(MAKE) --no-print-directory install DESTDIR=$(BUILD)/package/root PREFIX=/usr \
		ZSH_COMPLETIONS=share/zsh/vendor-completions
	$(CC) -shared -o $(BUILD)/package/late.so -Wl,--no-as-needed $(LATE_LIBS)
	packaging/deb.sh $(BUILD)/package $(VERSION)
