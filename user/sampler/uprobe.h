/* Probes in files: finding their places, and attaching to them for every process. */
#pragma once

#include <bpf/libbpf.h>

#include "object/object.h"

enum {
	EVERY_PROCESS = -1
};

/* As relative addresses. Only a USDT probe may have a semaphore. */
struct uprobe_site {
	uint64_t address, semaphore;
};

bool uprobe_find_usdt(const struct object *object, const char *provider, const char *name,
		      struct uprobe_site *site);
/* 0 if the file has no such address. */
uint64_t uprobe_file_offset(const struct object *object, uint64_t relative_address);
/* NULL with errno set if the kernel refuses. */
struct bpf_link *uprobe_attach(const struct bpf_program *program, int fd,
			       const struct object *object, struct uprobe_site site,
			       uint64_t cookie);
/* The error for a probe of any kind that has just failed to attach. */
struct error *probe_refusal(void);
