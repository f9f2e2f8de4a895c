#include "kernel/scratch.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/thread.h"

static struct error *scratch_error(int cause)
{
	struct error *error = error_errno(cause, "cannot make room for stacks in the kernel");

	return cause == ENOMEM ? error_advise(error, "lower --stack-size") : error;
}

static void *install(void *context)
{
	struct scratch_banks *banks = context;

	banks->install_errno =
		-bpf_map_update_elem(banks->banks_fd, &banks->count, &banks->newest_fd, BPF_ANY);
	close(banks->newest_fd);
	return NULL;
}

static struct error *add_bank(struct scratch_banks *banks, uint32_t slot_count)
{
	LIBBPF_OPTS(bpf_map_create_opts, inner, .map_flags = BPF_F_INNER_MAP);
	AUTO_CLOSE int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "scratch_bank", sizeof(uint32_t),
					   banks->slot_bytes, slot_count, &inner);
	LIBBPF_OPTS(bpf_map_create_opts, outer, .inner_map_fd = fd);

	if (fd >= 0 && !banks->count)
		banks->banks_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, "scratch",
						 sizeof(uint32_t), sizeof(int), CPU_LIMIT, &outer);
	if (fd < 0 || banks->banks_fd < 0)
		return scratch_error(errno);
	banks->count++;
	banks->size_bytes += (uint64_t)slot_count * banks->slot_bytes;
	banks->newest_fd = fd;
	TRY(thread_start(&banks->installer, "scratch", install, banks));
	take_fd(&fd);
	return NULL;
}

struct error *scratch_provide(struct scratch_banks *banks, struct cpu_seat *seats,
			      const struct u32_vec *cpus)
{
	CLEANUP(vec_free) VEC(uint32_t *) lacking = { 0 };
	uint32_t spare = 0;

	TRY(scratch_settle(banks));
	for (int context = 0; context < SCRATCH_CONTEXT_COUNT; context++) {
		size_t cpu_count = context == SCRATCH_WALK ? 1 : cpus->count,
		       before = lacking.count;

		for (size_t i = 0; banks->is_needed[context] && i < cpu_count; i++) {
			uint32_t *slots = seats[context == SCRATCH_WALK ? 0 : cpus->items[i]].slots;

			if (!slots[context])
				vec_push(&lacking, &slots[context]);
		}
		if (context == SCRATCH_PROBE && lacking.count > before)
			vec_push(&lacking, &spare);
	}
	if (lacking.count)
		TRY(add_bank(banks, lacking.count));
	for (uint32_t i = 0; i < lacking.count; i++)
		*lacking.items[i] = banks->count << SCRATCH_BANK_SHIFT | i;
	return NULL;
}

struct error *scratch_settle(struct scratch_banks *banks)
{
	thread_join(banks->installer);
	banks->installer = 0;
	return banks->install_errno ? scratch_error(banks->install_errno) : NULL;
}

void scratch_deinit(struct scratch_banks *banks)
{
	thread_join(banks->installer);
	if (banks->count)
		close(banks->banks_fd);
}
