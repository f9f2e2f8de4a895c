#include "sampler/uprobe.h"

#include <errno.h>

enum {
	USDT_NOTE_TYPE = 3
};

uint64_t uprobe_file_offset(const struct object *object, uint64_t relative_address)
{
	const struct object_segment *segment = object_segment_at(object, relative_address);

	return segment ? segment->file_offset + relative_address - segment->relative_address : 0;
}

struct bpf_link *uprobe_attach(const struct bpf_program *program, int fd,
			       const struct object *object, struct uprobe_site site,
			       uint64_t cookie)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = cookie,
		    .ref_ctr_offset =
			    site.semaphore ? uprobe_file_offset(object, site.semaphore) : 0);
	return bpf_program__attach_uprobe_opts(program, EVERY_PROCESS, path,
					       uprobe_file_offset(object, site.address), &options);
}

struct error *probe_refusal(void)
{
	return error_advise(error_errno(errno, "the kernel refused the probe"),
			    "probes need CAP_SYS_ADMIN and CONFIG_UPROBE_EVENTS");
}

bool uprobe_find_usdt(const struct object *object, const char *provider, const char *name,
		      struct uprobe_site *site)
{
	vec_for_each(found, &object->notes) {
		struct reader note = { found->contents };

		if (!object->is_64_bit || found->type != USDT_NOTE_TYPE ||
		    strcmp(found->owner, "stapsdt") != 0)
			continue;
		site->address = reader_u64(&note) - object->base_virtual_address;
		reader_u64(&note); /* for prelinked files */
		site->semaphore = reader_u64(&note) - object->base_virtual_address;
		if (strcmp(reader_string(&note), provider) == 0 &&
		    strcmp(reader_string(&note), name) == 0)
			return true;
	}
	return false;
}
