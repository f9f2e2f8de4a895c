/* A store keeps its newest files within its limits, and touches nothing else. */
#include "support/test.h"

#include <fcntl.h>

#include "base/units.h"
#include "store/store.h"
#include "support/folder.h"

static struct error *add(struct store *store, int64_t age_s, size_t size_bytes)
{
	static const uint8_t bytes[1000];
	CLEANUP(profile_destroyp) struct profile *profile = profile_create();

	profile->start_unix_ns = (time(NULL) - age_s) * NS_PER_SECOND;
	profile->end_ns = NS_PER_SECOND;
	return store_add(store, profile, (struct bytes){ bytes, size_bytes }, PLACE_LAST);
}

/* The windows on the disk, oldest first, are known by their sizes. */
static void assert_sizes(const char *folder, const char *sizes)
{
	CLEANUP(vec_free) struct stored_file_vec files = { 0 };
	char found[128] = "";

	assert_ok(store_list(folder, STORE_OF_WINDOWS, &files));
	vec_for_each(file, &files)
		snprintf(found + strlen(found), 16, "%s%d", *found ? " " : "",
			 (int)file->size_bytes);
	assert_string_equal(found, sizes);
}

TEST(the_oldest_windows_make_room_for_the_newest)
{
	CLEANUP(folder_remove) char *folder = folder_make();
	CLEANUP(store_deinit) struct store store;

	store_init(&store, STORE_OF_WINDOWS, (struct store_settings){ folder, 700 });
	assert_ok(add(&store, 400, 100));
	assert_ok(add(&store, 300, 200));
	assert_ok(add(&store, 200, 400));
	assert_sizes(folder, "100 200 400");
	assert_ok(add(&store, 100, 150));
	assert_sizes(folder, "400 150");
	assert_fails_with(add(&store, 0, 701), "max_size");
	assert_sizes(folder, "400 150");
}

TEST(a_later_daemon_takes_stock_and_ages_out_only_windows)
{
	CLEANUP(folder_remove) char *folder = folder_make();
	AUTO_FREE char *stranger = xasprintf("%s/20200101T000000.000Z-01000ms.jslb.gz", folder);
	CLEANUP(vec_free) struct stored_file_vec kept = { 0 };
	CLEANUP(store_deinit) struct store triggers;
	CLEANUP(store_deinit) struct store later;
	struct store first;

	store_init(&first, STORE_OF_WINDOWS, (struct store_settings){ folder, MIB });
	store_init(&triggers, STORE_OF_TRIGGERS, first.settings);
	store_init(&later, STORE_OF_WINDOWS, (struct store_settings){ folder, MIB, NS_PER_HOUR });
	assert_ok(add(&first, 7200, 10));
	assert_ok(add(&first, 60, 20));
	assert_ok(add(&triggers, 7200, 30));
	close(creat(stranger, 0600));
	assert_fails_with(store_open(&later), "another daemon");
	store_deinit(&first);
	assert_ok(store_open(&later));
	assert_int_equal(later.size_bytes, 30);
	store_prune(&later, 0);
	assert_sizes(folder, "20");
	assert_ok(store_list(folder, STORE_OF_TRIGGERS, &kept));
	assert_int_equal(kept.count, 1);
	assert_int_equal(access(stranger, F_OK), 0);
}

TEST(a_store_that_was_removed_is_made_again)
{
	CLEANUP(folder_remove) char *folder = folder_make();
	CLEANUP(store_deinit) struct store store;

	store_init(&store, STORE_OF_WINDOWS, (struct store_settings){ folder, 100 });
	assert_ok(add(&store, 20, 90));
	folder_remove(&(char *){ xstrdup(folder) });
	assert_ok(add(&store, 10, 50));
	assert_sizes(folder, "50");
	assert_int_equal(store.size_bytes, 50);
}
