/*
 * Putting an allocator's probes into one process. Both attaching and closing can wait for any
 * process that maps the file, so they are for workers.
 */
#pragma once

#include <bpf/libbpf.h>

#include "sampler/heap/allocator.h"

/* What this kernel offers. */
struct link_method {
	int program_fd;
	bool is_batched; /* one link for many probes, which is far quicker to remove */
	bool has_safe_return_probes;
};

/* Before the program is loaded. The caller sets `program_fd` after that. */
struct link_method link_method_choose(struct bpf_program *program);

/* Adds descriptors to `fds`, even on failure. A process that has gone fails with ESRCH. */
struct error *links_open(const struct link_method *method, uint32_t pid, int file_fd,
			 const struct object *object, const struct allocator_sites *sites,
			 struct u32_vec *fds);
void links_close(struct u32_vec *fds);
