#include "daemon/page.h"

#include <microhttpd.h>
#include <sys/utsname.h>

#include "base/units.h"

/* The answering process shares the daemon's cgroup, which the systemd unit limits to 1 GiB. */
static const struct asker_limits limits = {
	.at_once = 1,
	.time_ns = NS_PER_MINUTE,
	.memory_bytes = 512 * MIB,
	.niceness = 10,
};

/*
 * It serves no source files. A profiled program chooses the paths in its debug information, and the
 * daemon would read them as root.
 */
struct error *daemon_page_init(struct page_server *page, const struct continuous_settings *settings)
{
	struct utsname system;

	*page = (struct page_server){
		.hosts_advice = "add it to continuous.listen_page_hosts",
		.viewer = FIREFOX_PROFILER,
	};
	uname(&system);
	vec_push(&page->hosts, xstrdup(system.nodename));
	vec_push(&page->hosts,
		 xstrndup(settings->listen.address, strcspn(settings->listen.address, ":")));
	vec_for_each(host, &settings->listen.page_hosts)
		vec_push(&page->public_hosts, xstrdup(*host));
	page_server_show_store(page, settings->store.directory, settings->triggers.directory);
	return asker_init(&page->asker, limits);
}

void daemon_page_serve(struct page_server *page, const struct http_request *request,
		       struct http_response *response)
{
	const char *route = request->path + strlen(PAGE_PATH);

	if (*route == '/') {
		page_serve(page, route, request, response);
	} else if (!*route) {
		/* Relative, so that it works under a proxy's prefix. */
		response->status = MHD_HTTP_FOUND;
		http_add_header(response, "Location", "." PAGE_PATH "/");
	}
}
