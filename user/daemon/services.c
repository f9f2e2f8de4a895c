#include "daemon/services.h"

#include "daemon/control_server.h"
#include "daemon/endpoints.h"

static struct error *start_each(struct services *services, const struct settings *settings)
{
	const struct continuous_settings *continuous = &settings->continuous;
	struct shared_state *shared = services->shared;

	if (continuous->push.url)
		TRY(pusher_create(&continuous->push, &shared->unsent, &shared->metrics.push,
				  &services->pusher));
	TRY(finisher_create(settings, &shared->history, &shared->metrics, services->pusher,
			    &services->finisher));
	history_open(&shared->history, continuous->memory_bytes);
	TRY(control_server_create(continuous->control_socket, &shared->history,
				  &services->control));
	if (continuous->listen.address)
		TRY(endpoints_create(continuous, &shared->history, &shared->metrics,
				     &services->endpoints));
	return NULL;
}

struct error *services_start(struct services *services, const struct settings *settings,
			     struct shared_state *shared)
{
	services->shared = shared;
	struct error *error = start_each(services, settings);

	if (error)
		services_stop(services);
	return error;
}

void services_stop(struct services *services)
{
	finisher_destroyp(&services->finisher);
	if (services->shared)
		history_close(&services->shared->history);
	endpoints_destroyp(&services->endpoints);
	control_server_destroyp(&services->control);
	pusher_destroyp(&services->pusher);
	*services = (struct services){ 0 };
}
