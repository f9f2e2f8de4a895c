#include "format/otlp/fields.h"
#include "profile/attributes.h"

static const struct {
	const char *own, *usual;
} keys[] = {
	{ ATTRIBUTE_SERVICE, "service.name" },
	{ ATTRIBUTE_HOST, "host.name" },
	{ ATTRIBUTE_PROCESS, "process.executable.name" },
	{ ATTRIBUTE_THREAD, "thread.name" },
	{ ATTRIBUTE_CGROUP, "process.linux.cgroup" },
	{ ATTRIBUTE_CONTAINER, "container.id" },
	{ ATTRIBUTE_CONTAINER_NAME, "container.name" },
	{ ATTRIBUTE_POD, "k8s.pod.name" },
	{ ATTRIBUTE_NAMESPACE, "k8s.namespace.name" },
};

const char *otlp_key(const char *own_key)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(own_key, keys[i].own) == 0)
			return keys[i].usual;
	return own_key;
}

const char *otlp_own_key(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(key, keys[i].usual) == 0)
			return keys[i].own;
	return key;
}
