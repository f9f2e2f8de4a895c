#include "process/container.h"

#include <fcntl.h>

#include "base/directory.h"
#include "base/file.h"
#include "base/foreign_file.h"
#include "base/text.h"
#include "codec/json_tree.h"
#include "process/service.h"

#define KUBELET_LINKS "/var/log/containers"
#define DOCKER_CONFIG "/var/lib/docker/containers/%s/config.v2.json"
#define PODMAN_LIST "/var/lib/containers/storage/%s-containers/containers.json"

enum {
	SHORTEST_ID = 12,
	JSON_LIMIT_BYTES = 16 << 20
};

struct json_file {
	struct string_table strings;
	struct json_node root;
};

void container_names_deinit(struct container_names *names)
{
	free(names->name);
	free(names->pod);
	free(names->namespace);
	free(names->service);
	*names = (struct container_names){ 0 };
}

/* POD_NAMESPACE_CONTAINER-ID.log; a name that would be too long has lost the end of its id. */
static bool parse_link(const char *link, const char *id, struct container_names *names)
{
	const char *first = strchr(link, '_'), *second = strrchr(link, '_');
	const char *dash = strrchr(link, '-');
	size_t length = dash ? strcspn(dash + 1, ".") : 0;

	if (first == second || length < SHORTEST_ID || dash < second ||
	    strncmp(dash + 1, id, length) != 0)
		return false;
	names->pod = xstrndup(link, first - link);
	names->namespace = xstrndup(first + 1, second - first - 1);
	names->name = xstrndup(second + 1, dash - second - 1);
	names->service = service_of_pod(names->pod, names->name);
	return true;
}

static bool ask_kubelet(int root_fd, const char *id, struct container_names *names)
{
	AUTO_CLOSE int path_fd = foreign_file_find(root_fd, KUBELET_LINKS);
	int fd = openat(path_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	CLEANUP(closedirp) DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (parse_link(entry->d_name, id, names))
			return true;
	return false;
}

static void json_file_deinit(struct json_file *file)
{
	json_node_clear(&file->root);
	string_table_deinit(&file->strings);
}

static struct error *give_all(void *rest, struct bytes *piece)
{
	*piece = reader_take(rest, reader_left(rest));
	return NULL;
}

static bool json_file_read(struct json_file *file, int root_fd, const char *path)
{
	AUTO_CLOSE int fd = foreign_file_open(root_fd, path);
	CLEANUP(vec_free) struct byte_vec text = { 0 };

	if (fd < 0)
		return false;
	CLEANUP(error_destroyp)
	struct error *error =
		file_read_all(fd, JSON_LIMIT_BYTES, &text)
			?: json_tree_from_text(give_all,
					       &(struct reader){ { text.items, text.count } },
					       &file->strings, &file->root);

	return !error;
}

static const char *text_in(const struct json_node *node)
{
	return node && node->kind == JSON_STRING && *node->text ? node->text : NULL;
}

static bool ask_docker(int root_fd, const char *id, struct container_names *names)
{
	AUTO_FREE char *path = xasprintf(DOCKER_CONFIG, id);
	CLEANUP(json_file_deinit) struct json_file file = { 0 };
	const char *name = json_file_read(&file, root_fd, path)
				   ? text_in(json_member(&file.root, "Name"))
				   : NULL;

	if (!name)
		return false;
	const struct json_node *labels = json_member(json_member(&file.root, "Config"), "Labels");

	names->name = xstrdup(name + (*name == '/'));
	/* The replicas of one service have names of their own. */
	names->service = xstrdup(text_in(json_member(labels, "com.docker.compose.service"))
					 ?: text_in(json_member(labels, "com.docker.swarm.service.name"))
					 ?: names->name);
	return true;
}

static bool ask_podman(int root_fd, const char *driver, const char *id,
		       struct container_names *names)
{
	AUTO_FREE char *path = xasprintf(PODMAN_LIST, driver);
	CLEANUP(json_file_deinit) struct json_file file = { 0 };
	bool is_list = json_file_read(&file, root_fd, path) && json_is_array(&file.root);

	for (size_t i = 0; is_list && i < file.root.count; i++) {
		const struct json_node *container = json_node_at(&file.root, i);
		const struct json_node *list = json_member(container, "names");
		const char *name =
			json_is_array(list) && list->count ? text_in(json_node_at(list, 0)) : NULL;

		if (name && strcmp(text_in(json_member(container, "id")) ?: "", id) == 0) {
			names->name = xstrdup(name);
			names->service = xstrdup(name);
			return true;
		}
	}
	return false;
}

bool container_find_names(const char *root, const char *id, struct container_names *names)
{
	AUTO_CLOSE int root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return root_fd >= 0 &&
	       (ask_kubelet(root_fd, id, names) || ask_docker(root_fd, id, names) ||
		ask_podman(root_fd, "overlay", id, names) || ask_podman(root_fd, "vfs", id, names));
}
