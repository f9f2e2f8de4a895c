#include "sampler/stall/stalls.h"

#include <bpf/bpf.h>

#include "abi/counter.h"
#include "collect/tracks.h"
#include "kernel/loader.h"
#include "profile/stalls.h"

enum {
	LOOP_LIMIT = 1 << 16
};

struct stall_sampler {
	struct sampler sampler;
	int64_t shortest_ns;
};

static void load(struct sampler *sampler)
{
	struct programs *programs = sampler->loader->programs;

	programs->rodata->settings.shortest_stall_ns =
		((struct stall_sampler *)sampler)->shortest_ns;
	bpf_map__set_max_entries(programs->maps.loop_threads, LOOP_LIMIT);
	bpf_map__set_max_entries(programs->maps.loop_servers, LOOP_LIMIT);
	bpf_program__set_autoload(programs->progs.on_call_entry, true);
	bpf_program__set_autoload(programs->progs.on_call_exit, true);
}

/* Entries come first, so that no thread is seen to leave its loop and not to come back. */
static struct error *attach(struct sampler *sampler)
{
	TRY(ATTACH(sampler->loader->programs, on_call_entry));
	return ATTACH(sampler->loader->programs, on_call_exit);
}

static void mark(struct collector *collector, struct thread *thread, int64_t begin_ns,
		 int64_t end_ns, const char *note)
{
	track_add_marker(collector, track_row(collector, thread),
			 (struct new_marker){ MARKER_STALL,
					      STALL_MARKER,
					      begin_ns,
					      end_ns,
					      NO_INDEX,
					      { text_value(collector->chunk, note) } });
}

static void handle(struct sampler *sampler, struct thread *thread, const struct event *event)
{
	if (event->kind != EVENT_STALL)
		return;
	int64_t begin_ns = (int64_t)((const struct stall_event *)event)->begin_ns;

	mark(sampler->collector, thread, begin_ns, (int64_t)event->time_ns,
	     begin_ns < sampler->collector->begin.event_ns ? STALL_BEGAN_EARLIER : NULL);
}

/* Visits each key of a hash map. The body may delete it. */
#define for_each_key(type, key, fd)                                                              \
	for (type next_, (key), *more_ = bpf_map_get_next_key(fd, NULL, &next_) ? NULL : &next_; \
	     more_ && ((key) = next_,                                                            \
		      more_ = bpf_map_get_next_key(fd, &(key), &next_) ? NULL : more_, true);)

static bool is_stalled(const struct stall_sampler *own, const struct thread *thread,
		       const struct loop_thread *loop, int64_t now_ns)
{
	int servers = bpf_map__fd(own->sampler.loader->programs->maps.loop_servers);
	int64_t left_ns = (int64_t)loop->left_ns;
	uint32_t server = thread->tid;

	bpf_map_lookup_elem(servers, &loop->loop, &server);
	return left_ns && now_ns - left_ns >= own->shortest_ns && server == thread->tid &&
	       left_ns > MAX(thread->start_ns, thread->process->start_ns);
}

/* A loop that hangs sends nothing, so the threads that are away now are looked up. */
static void close_chunk(struct sampler *sampler)
{
	struct collector *collector = sampler->collector;

	if (!sampler->loader)
		return;
	int threads = bpf_map__fd(sampler->loader->programs->maps.loop_threads);
	int servers = bpf_map__fd(sampler->loader->programs->maps.loop_servers);

	for_each_key(uint32_t, tid, threads)
	{
		struct thread *thread = find_thread(collector, tid);
		struct loop_thread loop;

		if (!thread || thread->end_ns != NO_TIME)
			bpf_map_delete_elem(threads, &tid);
		else if (!bpf_map_lookup_elem(threads, &tid, &loop) &&
			 is_stalled((struct stall_sampler *)sampler, thread, &loop,
				    collector->end_ns))
			mark(collector, thread, (int64_t)loop.left_ns, collector->end_ns,
			     STALL_GOES_ON);
	}
	for_each_key(struct loop_key, loop, servers) if (!find_process(collector, loop.pid))
		bpf_map_delete_elem(servers, &loop);
}

struct sampler *stall_sampler_create(const struct sampler_options *options)
{
	struct sampler hooks = {
		.load = load,
		.attach = attach,
		.handle = handle,
		.close_chunk = close_chunk,
	};

	return options->shortest_stall_ns
		       ? &NEW(struct stall_sampler, hooks, options->shortest_stall_ns)->sampler
		       : NULL;
}
