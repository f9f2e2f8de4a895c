#include "support/test.h"

#include "base/units.h"
#include "export/backlog.h"

enum {
	SERIES_COUNT = 500,
	REFUSED_SERIES = 7,
	PARCEL_BYTES = 100,
};

#define FLUSH_NS (500 * NS_PER_MS)

/* A server that answers at each flush, and a clock that goes from one flush to the next. */
struct world {
	struct backlog backlog;
	int64_t now_ns;
	bool (*is_refused)(uint64_t series);
	enum push_outcome refusal;
	unsigned int arrivals[SERIES_COUNT], requests, dropped;
};

static void world_deinit(struct world *world)
{
	backlog_deinit(&world->backlog);
}

static struct world world_with(bool (*is_refused)(uint64_t), enum push_outcome refusal)
{
	struct world world = { .now_ns = NS_PER_HOUR,
			       .is_refused = is_refused,
			       .refusal = refusal };

	backlog_init(&world.backlog);
	return world;
}

static void add_window(struct world *world, size_t plain_bytes)
{
	struct parcel_vec parcels = { 0 };

	for (uint64_t series = 0; series < SERIES_COUNT; series++) {
		vec_push(&parcels, (struct parcel){ .plain_bytes = plain_bytes, .series = series });
		vec_extend(&vec_last(&parcels)->bytes, PARCEL_BYTES);
	}
	backlog_add(&world->backlog, &parcels, world->now_ns);
}

static void answer(struct world *world, struct batch *batch)
{
	enum push_outcome outcome = PUSH_TAKEN;

	vec_for_each(parcel, &batch->parcels) {
		if (world->is_refused(parcel->series))
			outcome = world->refusal;
		else
			world->arrivals[parcel->series]++;
	}
	backlog_settle(&world->backlog, batch, outcome, 0, world->now_ns);
	world->dropped += outcome == PUSH_TAKEN ? 0 : batch->parcels.count;
	parcels_free(&batch->parcels);
}

static void run_for(struct world *world, int64_t length_ns)
{
	for (int64_t end_ns = world->now_ns + length_ns, retry_ns; world->now_ns < end_ns;) {
		struct batch batches[MAX_REQUESTS_AT_ONCE + 1];
		size_t count = 0;

		while (backlog_take(&world->backlog, world->now_ns, &batches[count], &retry_ns))
			assert_true(++count <= MAX_REQUESTS_AT_ONCE);
		world->now_ns += FLUSH_NS;
		world->requests += count;
		for (size_t i = 0; i < count; i++)
			answer(world, &batches[i]);
	}
}

static bool is_one(uint64_t series)
{
	return series == REFUSED_SERIES;
}

static bool is_any(uint64_t series __attribute__((unused)))
{
	return true;
}

static bool is_none(uint64_t series __attribute__((unused)))
{
	return false;
}

TEST(a_series_that_is_refused_for_hours_delays_the_others_only_once)
{
	CLEANUP(world_deinit) struct world world = world_with(is_one, PUSH_LIMITED);

	add_window(&world, 1000);
	run_for(&world, NS_PER_MINUTE);
	for (unsigned int minute = 0; minute < 180; minute++) {
		memset(world.arrivals, 0, sizeof(world.arrivals));
		world.requests = 0;
		add_window(&world, 1000);
		run_for(&world, 2 * FLUSH_NS);
		for (uint64_t series = 0; series < SERIES_COUNT; series++)
			assert_int_equal(world.arrivals[series], !is_one(series));
		run_for(&world, NS_PER_MINUTE - 2 * FLUSH_NS);
		assert_in_range(world.requests, 8, 10);
	}
	world.is_refused = is_none;
	run_for(&world, 6 * NS_PER_MINUTE);
	assert_int_equal(world.arrivals[REFUSED_SERIES], 181);
	assert_int_equal(world.backlog.size_bytes + world.backlog.refusals.count, 0);
}

TEST(only_the_invalid_parcel_of_a_request_is_dropped)
{
	CLEANUP(world_deinit) struct world world = world_with(is_one, PUSH_INVALID);

	add_window(&world, 1000);
	run_for(&world, 10 * NS_PER_SECOND);
	assert_int_equal(world.dropped, 1);
	assert_int_equal(world.backlog.parcels.count, 0);
}

TEST(a_server_that_is_down_gets_one_request_after_each_longer_pause)
{
	CLEANUP(world_deinit) struct world world = world_with(is_any, PUSH_OUTAGE);

	add_window(&world, 1000);
	run_for(&world, 30 * NS_PER_MINUTE);
	assert_in_range(world.requests, 15, 30);
	world.is_refused = is_none;
	run_for(&world, 6 * NS_PER_MINUTE);
	for (uint64_t series = 0; series < SERIES_COUNT; series++)
		assert_int_equal(world.arrivals[series], 1);
}

TEST(a_limit_on_every_series_loses_nothing_and_causes_no_storm)
{
	CLEANUP(world_deinit) struct world world = world_with(is_any, PUSH_LIMITED);

	for (int minute = 0; minute < 30; minute++) {
		add_window(&world, 1000);
		world.requests = 0;
		run_for(&world, NS_PER_MINUTE);
	}
	assert_true(world.requests < SERIES_COUNT / 2);
	world.is_refused = is_none;
	run_for(&world, 7 * NS_PER_MINUTE);
	for (uint64_t series = 0; series < SERIES_COUNT; series++)
		assert_int_equal(world.arrivals[series], 30);
}

TEST(a_backlog_is_sent_no_faster_than_the_servers_rate_limit)
{
	CLEANUP(world_deinit) struct world world = world_with(is_none, PUSH_TAKEN);

	add_window(&world, 1 << 20);
	run_for(&world, 10 * NS_PER_SECOND);
	assert_in_range(world.requests, 15, 40);
}

TEST(a_refused_series_makes_room_before_older_parcels_do)
{
	CLEANUP(world_deinit) struct world world = world_with(is_one, PUSH_LIMITED);
	CLEANUP(parcels_free) struct parcel_vec dropped = { 0 };

	add_window(&world, 1000);
	run_for(&world, NS_PER_MINUTE);
	add_window(&world, 1000);
	backlog_trim(&world.backlog, (size_t)(SERIES_COUNT - 2) * PARCEL_BYTES, &dropped);
	assert_int_equal(dropped.count, 3);
	assert_true(is_one(dropped.items[0].series) && is_one(dropped.items[1].series));
	assert_int_equal(dropped.items[2].series, 0);
}

TEST(the_pause_that_a_server_asks_for_is_kept)
{
	CLEANUP(world_deinit) struct world world = world_with(is_none, PUSH_TAKEN);
	struct batch batch;
	int64_t retry_ns;

	add_window(&world, 1000);
	assert_true(backlog_take(&world.backlog, world.now_ns, &batch, &retry_ns));
	backlog_settle(&world.backlog, &batch, PUSH_LIMITED, 20 * NS_PER_SECOND, world.now_ns);
	assert_false(backlog_take(&world.backlog, world.now_ns, &batch, &retry_ns));
	assert_int_equal(retry_ns, world.now_ns + 20 * NS_PER_SECOND);
}
