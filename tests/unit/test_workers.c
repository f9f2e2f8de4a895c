#include "support/test.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/workers.h"

struct gated_job {
	struct job job;
	int gate_fd; /* it runs until this is readable, unless that is -1 */
	bool has_run;
};

static void pass_gate(struct job *job, void *tool)
{
	struct gated_job *gated = (struct gated_job *)job;

	(void)tool;
	if (gated->gate_fd >= 0)
		poll(&(struct pollfd){ gated->gate_fd, POLLIN }, 1, -1);
	gated->has_run = true;
}

static struct gated_job *submit(struct workers *workers, int gate_fd)
{
	struct gated_job *gated = NEW(struct gated_job, { pass_gate, .references = 1 }, gate_fd);

	workers_submit(workers, &gated->job);
	return gated;
}

TEST(a_job_that_hangs_holds_up_no_other_and_a_stop_runs_no_more)
{
	AUTO_CLOSE int gate_fd = eventfd(0, 0);
	AUTO_FREE struct workers *workers =
		workers_create(&(struct workers_options){ "test", 1, NS_PER_MS, -1 });
	struct gated_job *hanging = submit(workers, gate_fd), *quick = submit(workers, -1);

	for (int left_ms = 60000; left_ms && !quick->job.is_finished; left_ms--) {
		workers_poll(workers, false);
		usleep(1000);
		workers_collect(workers);
	}
	assert_true(quick->job.is_finished && quick->has_run);
	assert_false(hanging->job.is_finished);
	struct gated_job *late = submit(workers, -1);

	eventfd_write(gate_fd, 1);
	assert_true(workers_stop(workers));
	assert_true(hanging->job.is_finished && hanging->has_run);
	assert_true(late->job.is_finished && !late->has_run);
	job_unref(&hanging->job, NULL);
	job_unref(&quick->job, NULL);
	job_unref(&late->job, NULL);
}
