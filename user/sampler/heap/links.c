#include "sampler/heap/links.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <linux/version.h>
#include <sys/syscall.h>

#include "kernel/features.h"
#include "process/host.h"
#include "sampler/uprobe.h"

/* The links of Linux 6.6 and 6.13, which Debian 12's libbpf does not know. */
enum {
	ATTACH_UPROBE_MULTI = 48,
	ATTACH_UPROBE_SESSION = 57,
	UPROBE_MULTI_RETURN = 1,
};

enum batch_kind {
	BATCH_PLAIN,
	BATCH_RETURNS,
	BATCH_SESSIONS,
};

struct batch_request {
	uint32_t program_fd, target_fd, attach_type, link_flags;
	uint64_t path, offsets, semaphore_offsets, cookies;
	uint32_t count, flags, pid, padding;
};

static uint32_t attach_type(enum batch_kind kind)
{
	return kind == BATCH_SESSIONS ? ATTACH_UPROBE_SESSION : ATTACH_UPROBE_MULTI;
}

static int open_batch(int program_fd, uint32_t pid, const char *path, const struct u64_vec *offsets,
		      const uint64_t *cookies, enum batch_kind kind)
{
	struct batch_request request = { program_fd,
					 .attach_type = attach_type(kind),
					 .path = (uintptr_t)path,
					 .offsets = (uintptr_t)offsets->items,
					 .cookies = (uintptr_t)cookies,
					 .count = offsets->count,
					 .flags = kind == BATCH_RETURNS ? UPROBE_MULTI_RETURN : 0,
					 .pid = pid };

	return syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}

/*
 * A kernel that has the link finds fault with the path. At first it ran the program in only one
 * thread of the process; the change that mended this also made it refuse a negative pid.
 */
static bool has_batches(enum batch_kind kind)
{
	const struct bpf_insn nothing[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
					    { BPF_JMP | BPF_EXIT } };
	struct u64_vec offsets = { &(uint64_t){ 0 }, 1 };

	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type(kind));
	AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", nothing,
					  ARRAY_SIZE(nothing), &options);

	return fd >= 0 && open_batch(fd, 0, "/", &offsets, NULL, kind) < 0 && errno == EBADF &&
	       open_batch(fd, UINT32_MAX, "/", &offsets, NULL, kind) < 0 && errno == EINVAL;
}

/*
 * On x86_64, return probes make a system call since Linux 6.11. Until 6.12.14 and 6.13.3 that went
 * through seccomp, and so killed processes in containers.
 */
static bool has_safe_return_probes(void)
{
	uint32_t version = kernel_version();

	return version < KERNEL_VERSION(6, 11, 0) || version >= KERNEL_VERSION(6, 13, 3) ||
	       (version >= KERNEL_VERSION(6, 12, 14) && version < KERNEL_VERSION(6, 13, 0));
}

/* Sessions have been run on x86_64 alone. */
struct link_method link_method_choose(struct bpf_program *program, struct bpf_program *session)
{
	struct link_method method = { has_batches(BATCH_PLAIN),
				      host_arch() == &arch_x86_64 && has_batches(BATCH_SESSIONS),
				      has_safe_return_probes(), -1, -1 };

	if (method.is_batched)
		bpf_program__set_expected_attach_type(program, attach_type(BATCH_PLAIN));
	bpf_program__set_expected_attach_type(session, attach_type(BATCH_SESSIONS));
	return method;
}

static struct error *keep(struct u32_vec *fds, int fd)
{
	if (fd < 0)
		return probe_refusal();
	vec_push(fds, fd);
	return NULL;
}

/* Not by libbpf, which wants the program's object: a worker may outlast that. */
static int open_single(int program_fd, uint32_t pid, const char *path, uint64_t offset,
		       union heap_site meaning)
{
	CLEANUP(fclosep) FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
	struct perf_event_attr event = { .size = sizeof(event),
					 .config = meaning.role == HEAP_RETURNED,
					 .uprobe_path = (uintptr_t)path,
					 .probe_offset = offset };
	char line[16];

	if (!file || !fgets(line, sizeof(line), file))
		return -1;
	event.type = strtoul(line, NULL, 10);
	AUTO_CLOSE int fd = syscall(SYS_perf_event_open, &event, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = meaning.cookie);
	return fd < 0 ? -1 : bpf_link_create(program_fd, fd, BPF_PERF_EVENT, &options);
}

static enum batch_kind batch_of(const struct link_method *method, union heap_site meaning)
{
	if (meaning.role == HEAP_RETURNED)
		return BATCH_RETURNS;
	return method->has_sessions && meaning.has_return_probe ? BATCH_SESSIONS : BATCH_PLAIN;
}

struct error *links_open(const struct link_method *method, uint32_t pid, int file_fd,
			 const struct object *object, const struct allocator_sites *sites,
			 struct u32_vec *fds)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", file_fd);
	CLEANUP(vec_free) struct u64_vec offsets = { 0 };
	CLEANUP(vec_free) struct u64_vec cookies = { 0 };

	vec_for_each(site, sites) {
		enum batch_kind kind = batch_of(method, site->meaning);
		uint64_t offset = uprobe_file_offset(object, site->relative_address);

		if (kind == BATCH_RETURNS && method->has_sessions)
			continue;
		if (!method->is_batched) {
			TRY(keep(fds, open_single(method->program_fd, pid, path, offset,
						  site->meaning)));
			continue;
		}
		vec_push(&offsets, offset);
		vec_push(&cookies, site->meaning.cookie);
		if (site != vec_last(sites) && kind == batch_of(method, site[1].meaning))
			continue;
		int program_fd = kind == BATCH_SESSIONS ? method->session_fd : method->program_fd;

		TRY(keep(fds, open_batch(program_fd, pid, path, &offsets, cookies.items, kind)));
		offsets.count = cookies.count = 0;
	}
	return NULL;
}

void links_close(struct u32_vec *fds)
{
	while (fds->count)
		close((int)fds->items[--fds->count]);
	vec_free(fds);
}
