#include "sampler/cpu/cpu_account.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"

/* A difference counts if it is this many standard errors, and this much of the time. */
#define SIGNIFICANT_ERRORS 4
#define SIGNIFICANT_SHARE 0.02

static void add_balance(struct cpu_balance *sum, struct cpu_balance more)
{
	sum->charged_ns += more.charged_ns;
	sum->sampled_ns += more.sampled_ns;
	sum->lucky_ns += more.lucky_ns;
	sum->variance += more.variance;
}

void cpu_account_add(struct cpu_account *account, int64_t weight_ns, int64_t doubtful_ns,
		     bool is_certain)
{
	int64_t sure_ns = weight_ns - doubtful_ns;

	account->open.sampled_ns += weight_ns;
	account->open.lucky_ns += is_certain ? 0 : sure_ns;
	account->doubtful_ns += doubtful_ns;
	account->heaviest_ns = MAX(account->heaviest_ns, sure_ns);
}

static int64_t end_doubts(struct cpu_account *account, int64_t excess_ns)
{
	int64_t refused_ns = MIN(MAX(excess_ns, 0), account->doubtful_ns);

	account->open.sampled_ns -= refused_ns;
	account->doubtful_ns = 0;
	return refused_ns;
}

int64_t cpu_account_drop_doubts(struct cpu_account *account)
{
	return end_doubts(account, INT64_MAX);
}

int64_t cpu_account_check(struct cpu_account *account, uint64_t kernel_ns)
{
	uint64_t previous_ns = account->kernel_ns;

	account->kernel_ns = kernel_ns;
	if (kernel_ns == previous_ns || !(account->is_open || previous_ns))
		return 0;
	account->open.charged_ns = (int64_t)(kernel_ns - previous_ns);
	int64_t refused_ns =
		end_doubts(account, account->closed.sampled_ns + account->open.sampled_ns -
					    account->closed.charged_ns - account->open.charged_ns);

	if (account->is_open)
		add_balance(&account->closed, account->open);
	account->open = (struct cpu_balance){ 0 };
	account->is_open = true;
	return refused_ns;
}

void cpu_account_transfer(struct cpu_account *account, struct table *balances, string_id name)
{
	struct named_cpu_balance *sum = table_add(balances, &name, NULL);

	/* Either end of the comparison can cut through a sample. */
	account->closed.variance += 2 * (double)account->heaviest_ns * (double)account->heaviest_ns;
	add_balance(&sum->balance, account->closed);
	account->closed = (struct cpu_balance){ 0 };
	account->heaviest_ns = 0;
}

/* Above zero if the kernel charged more, and zero if chance explains it. */
static double unexplained_ns(const struct cpu_balance *balance, int64_t interval_ns)
{
	double missing_ns = (double)(balance->charged_ns - balance->sampled_ns);
	/* Ticks vary as a count does, thinned or not, and so would the missing ones. */
	double error_ns = sqrt(balance->variance + ((double)balance->lucky_ns + fabs(missing_ns)) *
							   (double)interval_ns);

	return fabs(missing_ns) > fmax(SIGNIFICANT_ERRORS * error_ns,
				       SIGNIFICANT_SHARE * (double)balance->charged_ns)
		       ? missing_ns
		       : 0;
}

static void report_side(const struct table *balances, struct profile *profile, int64_t interval_ns,
			const char *label, int sign)
{
	double total_ms = 0;

	table_for_each(struct named_cpu_balance, each, balances) {
		double ms = sign * unexplained_ns(&each->balance, interval_ns) / NS_PER_MS;

		if (ms <= 0)
			continue;
		AUTO_FREE char *own_label =
			xasprintf("%s: %s", label, profile_string(profile, each->name));

		profile_add_number_fact(profile, QUALITY_SECTION, own_label, "duration", ms);
		total_ms += ms;
	}
	profile_add_number_fact(profile, QUALITY_SECTION, label, "duration", total_ms);
}

void cpu_balances_report(struct table *balances, struct profile *profile, int64_t interval_ns)
{
	report_side(balances, profile, interval_ns, QUALITY_UNSAMPLED_TIME, 1);
	report_side(balances, profile, interval_ns, QUALITY_OVERSAMPLED_TIME, -1);
	table_deinit(balances);
}
