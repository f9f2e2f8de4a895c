/* A container's names, from the files that its engine or the kubelet keeps on the node. */
#pragma once

#include <stdbool.h>

/* Each is owned, and may be NULL. */
struct container_names {
	char *name, *pod, *namespace;
	char *service; /* NULL if nothing was found */
};

void container_names_deinit(struct container_names *names);
/*
 * For workers. `root` is the path of the node's root directory, and `id` is in hexadecimal. Fills
 * in zeroed names, if any are found.
 */
bool container_find_names(const char *root, const char *id, struct container_names *names);
