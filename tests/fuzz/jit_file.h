/* Naming some addresses from a jitdump file or a perf map that holds the fuzzer's bytes. */
#pragma once

#include <sys/mman.h>

#include "runtime/jit/names.h"

/* The seeds put their code here. */
static const uint64_t addresses[] = { 0, 0x1000, 0x1010, 0x1050, 0x2000, 0x2010, UINT64_MAX };

static inline int file_of(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	return fd;
}

static inline void name_window(const struct jit_files *files, int64_t begin_ns)
{
	uint64_t sorted[ARRAY_SIZE(addresses)];
	CLEANUP(profile_destroyp) struct profile *profile = profile_create();
	CLEANUP(jit_history_deinit) struct jit_history history;

	memcpy(sorted, addresses, sizeof(sorted));
	jit_history_init(&history, (struct u64_vec){ sorted, ARRAY_SIZE(sorted) }, begin_ns, 100);
	jit_history_read(&history, files);
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		for (int64_t time_ns = begin_ns; time_ns <= 100; time_ns += 25) {
			struct jit_answer answer =
				jit_name(&history, NULL, profile, addresses[i], time_ns);

			if (time_ns < answer.from_ns || time_ns >= answer.until_ns)
				abort();
		}
}

static inline void name_from(const uint8_t *data, size_t size, bool is_dump)
{
	struct sighting sightings[] = { { 40, 10, 20 }, { 120, 30, 40 }, { 300, 60, 60 } };
	AUTO_CLOSE int fd = file_of(data, size);
	struct jit_files files = { .dump.fd = -1, .map.fd = -1, .end_unix_ns = INT64_MAX };
	struct jit_index *index = jit_index_create();

	*(is_dump ? &files.dump : &files.map) =
		(struct jit_file){ fd, { sightings, ARRAY_SIZE(sightings) }, -1, index };
	/* The later ones use the index. */
	for (int64_t begin_ns = 25; begin_ns < 100; begin_ns += 25)
		name_window(&files, begin_ns);
	jit_index_unref(index);
}
