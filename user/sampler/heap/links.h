/*
 * Putting an allocator's probes into one process. Both attaching and closing can wait for any
 * process that maps the file, so they are for workers.
 */
#pragma once

#include <bpf/libbpf.h>

#include "sampler/heap/allocator.h"

/* What this kernel offers. */
struct link_method {
	bool is_batched;   /* one link for many probes, which is far quicker to remove */
	bool has_sessions; /* a batch whose entries decide whether their returns are probed */
	bool has_safe_return_probes;
	int program_fd, session_fd;
};

/* Before the programs are loaded. After that, the caller sets the descriptors. */
struct link_method link_method_choose(struct bpf_program *program, struct bpf_program *session);

/* Adds descriptors to `fds`, even on failure. A process that has gone fails with ESRCH. */
struct error *links_open(const struct link_method *method, uint32_t pid, int file_fd,
			 const struct object *object, const struct allocator_sites *sites,
			 struct u32_vec *fds);
void links_close(struct u32_vec *fds);
