/*
 * Checking the time that a thread's samples stand for against what the kernel charges to it.
 *
 * The kernel's figure for a running thread is stale: by a tick, or by a second on a tickless CPU.
 * But when it differs from the one in the sample before, it was brought up to date between the two.
 * The accounts are compared from one such checkpoint to another.
 */
#pragma once

#include "base/table.h"
#include "profile/profile.h"

struct cpu_balance {
	int64_t charged_ns, sampled_ns;
	int64_t lucky_ns; /* of `sampled_ns`, what depends on where the clock's ticks fell */
	double variance;  /* what cutting through heavy samples adds to that */
};

/* All zeros for a thread of which nothing is known. */
struct cpu_account {
	bool is_open;		   /* there has been a checkpoint */
	uint64_t kernel_ns;	   /* the kernel's figure, as last seen */
	struct cpu_balance closed; /* up to the last checkpoint, in the open chunk */
	struct cpu_balance open;   /* since then */
	int64_t doubtful_ns;	   /* of `open`, what stands only if the kernel charges it */
	int64_t heaviest_ns;
};

/* The balances of the open chunk's threads, summed for each name of a process. */
#define CPU_BALANCES_INIT TABLE_INIT(string_id, struct named_cpu_balance)

struct named_cpu_balance {
	string_id name;
	struct cpu_balance balance;
};

/* `is_certain` says that the thread would have had this sample whatever the clock's phase. */
void cpu_account_add(struct cpu_account *account, int64_t weight_ns, int64_t doubtful_ns,
		     bool is_certain);
/* Takes the kernel's figure. Returns how much doubtful time must be taken out of the samples. */
int64_t cpu_account_check(struct cpu_account *account, uint64_t kernel_ns);
/* The same where no figure can come in time. */
int64_t cpu_account_drop_doubts(struct cpu_account *account);
/* Moves what has been compared so far into `balances`. */
void cpu_account_transfer(struct cpu_account *account, struct table *balances, string_id name);

/* States the differences that chance does not explain among the facts, and empties `balances`. */
void cpu_balances_report(struct table *balances, struct profile *profile, int64_t interval_ns);
