#include "sampler/probe/marker_probes.h"

#include "base/foreign_file.h"
#include "sampler/uprobe.h"

enum {
	MARKED_FILE_LIMIT = 256
};

struct marked_file {
	struct inode_key {
		uint64_t device, inode;
	} key;
	struct bpf_link *link;
	struct object *object;
};

static void detach_file(struct marker_probes *probes, uint32_t row)
{
	struct marked_file *file = table_row(&probes->files, row);

	bpf_link__destroy(file->link);
	object_unref(file->object);
	table_remove(&probes->files, row);
}

void marker_probes_deinit(struct marker_probes *probes)
{
	while (probes->files.count)
		detach_file(probes, 0);
	table_deinit(&probes->files);
}

static struct error *attach_marker_probe(struct marker_probes *probes, int fd,
					 const struct object *object, struct uprobe_site site,
					 struct bpf_link **link)
{
	if (probes->files.count >= MARKED_FILE_LIMIT)
		return error_new("more than %d files have markers", MARKED_FILE_LIMIT);
	TRY(loader_need(probes->loader, &probes->uprobe, SCRATCH_PROBE));
	*link = uprobe_attach(probes->uprobe, fd, object, site, probe_cookie(0, PROBE_MARKER, 0));
	return *link ? NULL : probe_refusal();
}

bool marker_probes_are_in(const struct object *object)
{
	struct uprobe_site site;

	if (!uprobe_find_usdt(object, "plumbline", "marker", &site))
		return false;
	struct bytes code = object_bytes_at(object, site.address);

	/* The kernel will read this page as it attaches. */
	return code.size && (*(const volatile uint8_t *)code.data, true);
}

void marker_probes_offer_file(struct marker_probes *probes, struct object *object, int fd)
{
	struct uprobe_site site;
	struct stat status;

	if (!probes->loader || !uprobe_find_usdt(object, "plumbline", "marker", &site) ||
	    !foreign_file_status(fd, &status))
		return;
	struct inode_key key = { status.st_dev, status.st_ino };
	struct marked_file *known = table_find(&probes->files, &key);

	if (known && build_id_equal(&known->object->build_id, &object->build_id) &&
	    known->object->content_hash == object->content_hash) {
		object_unref(known->object);
		known->object = object_ref(object);
		return;
	}
	if (known)
		detach_file(probes, table_index(&probes->files, &key));
	struct bpf_link *link = NULL;
	struct error *error = attach_marker_probe(probes, fd, object, site, &link);

	if (link)
		*(struct marked_file *)table_add(&probes->files, &key, NULL) =
			(struct marked_file){ key, link, object_ref(object) };
	else if (probes->has_warned)
		error_destroy(error);
	else
		error_warn(error_wrap(error, "the markers of %s are not recorded", object->path));
	probes->has_warned |= !link;
}

void marker_probes_init(struct marker_probes *probes, struct loader *loader)
{
	*probes =
		(struct marker_probes){ loader, loader->programs->progs.on_uprobe,
					.files = TABLE_INIT(struct inode_key, struct marked_file) };
}

void marker_probes_release_files(struct marker_probes *probes)
{
	for (uint32_t row = probes->files.count; row-- > 0;)
		if (object_is_unshared(
			    ((struct marked_file *)table_row(&probes->files, row))->object))
			detach_file(probes, row);
}
