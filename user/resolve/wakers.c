#include "resolve/wakers.h"

#include "model/markers.h"

static const char *const hard_entries[] = {
	"asm_sysvec_", "sysvec_",     "fred_sysvec_", "asm_common_interrupt", "common_interrupt",
	"el0t_64_irq", "el0t_32_irq", "el1h_64_irq",  "gic_handle_irq",	      NULL
};
/* Pending soft interrupts also run in whichever thread next enables them. */
static const char *const soft_entries[] = { "do_softirq", "__do_softirq", "handle_softirqs", NULL };
static const char *const local_deliveries[] = { "process_backlog", NULL };
static const char *const transmissions[] = { "__dev_queue_xmit", "netif_rx", NULL };

static bool is_among(const char *name, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (text_starts_with(name, *prefixes))
			return true;
	return false;
}

/* The stack from the outermost interrupt entry down, or none if there is no such frame. */
static uint32_t interrupt_stack(struct profile *profile, uint32_t stack)
{
	CLEANUP(vec_free) struct u32_vec frames = { 0 };
	size_t count = 0;
	bool is_hard = false, delivers = false;

	for (; stack != NO_INDEX; stack = profile_stack(profile, stack)->parent) {
		uint32_t row = profile_stack(profile, stack)->frame;
		const struct profile_frame *frame = profile_frame(profile, row);
		const char *name =
			profile_string(profile, profile_func(profile, frame->func)->name);

		if (frame->category != CATEGORY_KERNEL)
			break;
		vec_push(&frames, row);
		is_hard |= is_among(name, hard_entries);
		delivers |= is_among(name, local_deliveries);
		if (is_among(name, hard_entries) || (!is_hard && is_among(name, soft_entries)))
			count = frames.count;
		/* A thread that sends a packet to this machine delivers it, and is the waker. */
		else if (!is_hard && delivers && is_among(name, transmissions))
			count = 0;
	}
	for (stack = NO_INDEX; count > 0; count--)
		stack = profile_add_stack(profile,
					  (struct profile_stack){ stack, frames.items[count - 1] });
	return stack;
}

struct verdict_row {
	uint32_t stack;
	uint32_t interrupt_stack;
};

void resolve_wakers(struct profile *profile)
{
	CLEANUP(table_deinit) struct table verdicts = TABLE_INIT(uint32_t, struct verdict_row);

	vec_for_each(thread, &profile->threads) {
		vec_for_each(marker, &thread->markers) {
			if (marker->schema != MARKER_WAKEUP)
				continue;
			bool added;
			struct verdict_row *verdict = table_add(&verdicts, &marker->stack, &added);
			union marker_value *values =
				profile->marker_values.items + marker->first_value;

			if (added)
				verdict->interrupt_stack = interrupt_stack(profile, marker->stack);
			if (verdict->interrupt_stack == NO_INDEX)
				continue;
			marker->stack = verdict->interrupt_stack;
			values[WAKEUP_WAKER_NAME].string = profile_intern(profile, WAKER_INTERRUPT);
			values[WAKEUP_WAKER_TID].task = (struct task_id){ 0 };
		}
	}
}
