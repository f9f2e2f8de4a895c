/* The marker header's probe, attached in each file that has it as the file is first mapped. */
#pragma once

#include "base/table.h"
#include "kernel/loader.h"
#include "object/object.h"

struct marker_probes {
	struct loader *loader; /* NULL if markers are not recorded */
	struct bpf_program *uprobe;
	struct table files; /* by inode */
	bool has_warned;
};

void marker_probes_init(struct marker_probes *probes, struct loader *loader);
void marker_probes_deinit(struct marker_probes *probes);

/* For any thread that may wait for the file. */
bool marker_probes_are_in(const struct object *object);
/* Attaches to the probe, if the object has it. `fd` is the file that it was read from. */
void marker_probes_offer_file(struct marker_probes *probes, struct object *object, int fd);
/* Detaches from the files that nothing else holds any more. */
void marker_probes_release_files(struct marker_probes *probes);
