#include "analysis/callee.h"

#include "base/memory.h"

enum {
	CALLEE_BLOCK_LIMIT = 48,
	DEPTH_LIMIT = 4,
	LOOP_LIMIT = 256, /* instructions */
	/* A large call tree would otherwise use up all the work that an analysis may do. */
	NESTED_FETCH_LIMIT = 3000,
};

struct scan {
	struct callees *callees;
	struct code *code;
	enum callee_question question;
	int depth;
	bool returns;
	bool escapes; /* to where the scan cannot follow */
	bool links;   /* to another file, or to the kernel */
	size_t block_count;
	uint64_t blocks[CALLEE_BLOCK_LIMIT];
};

static bool ask(struct callees *callees, struct code *code, enum callee_question question,
		uint64_t address, int depth);

static void add_block(struct scan *scan, uint64_t start)
{
	for (size_t i = 0; i < scan->block_count; i++)
		if (scan->blocks[i] == start)
			return;
	if (scan->block_count == ARRAY_SIZE(scan->blocks))
		scan->escapes = true;
	else
		scan->blocks[scan->block_count++] = start;
}

static bool is_loop_head(struct code *code, uint64_t head)
{
	uint64_t address = head;

	for (int i = 0; i < LOOP_LIMIT; i++) {
		const struct instruction *instruction = code_fetch(code, address);

		if ((instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP) &&
		    instruction->target == head)
			return true;
		address += instruction->size_bytes;
	}
	return false;
}

/* Compilers align only loops and code that nothing runs into. */
static bool is_followed_by_gap(struct code *code, uint64_t end)
{
	uint64_t next = code_skip_padding(code, end);

	return next != end && next % FUNCTION_ALIGNMENT_BYTES == 0 && !is_loop_head(code, next);
}

static bool passes_call(struct scan *scan, const struct instruction *call)
{
	enum callee_question nested =
		scan->question == CALLEE_IS_HELPER ? CALLEE_IS_HELPER : CALLEE_MAY_RETURN;

	scan->links |= call->is_linked;
	if (is_followed_by_gap(scan->code, instruction_end(call)))
		return false;
	if (call->target_operand != OPERAND_NONE ||
	    ask(scan->callees, scan->code, nested, call->target, scan->depth + 1))
		return true;
	scan->links |= nested == CALLEE_IS_HELPER;
	return false;
}

static void scan_block(struct scan *scan, uint64_t address)
{
	for (;;) {
		const struct instruction *fetched = code_fetch(scan->code, address);
		struct instruction call;

		address += fetched->size_bytes;
		switch (fetched->flow) {
		case FLOW_CALL:
			call = *fetched;
			if (!passes_call(scan, &call))
				return;
			break;
		case FLOW_BRANCH:
			add_block(scan, fetched->target);
			break;
		case FLOW_JUMP:
			scan->links |= fetched->is_linked;
			if (fetched->target_operand == OPERAND_NONE)
				add_block(scan, fetched->target);
			else if (!fetched->is_linked || scan->question == CALLEE_MAY_RETURN)
				scan->returns = true;
			return;
		case FLOW_RETURN:
			scan->returns = true;
			return;
		case FLOW_TRAP:
			return;
		default:
			scan->links |= fetched->flow == FLOW_SYSTEM_CALL;
		}
	}
}

static bool ask(struct callees *callees, struct code *code, enum callee_question question,
		uint64_t address, int depth)
{
	struct callee_answer *answer =
		&callees->answers[question][address % ARRAY_SIZE(callees->answers[question])];
	bool is_about_return = question != CALLEE_IS_HELPER;

	if (answer->is_known && answer->address == address)
		return answer->value;
	if (depth == DEPTH_LIMIT ||
	    (depth && callees->first_fetches_left - code->fetches_left > NESTED_FETCH_LIMIT))
		return true;

	struct scan scan = { callees, code, question, depth, .block_count = 1, { address } };

	for (size_t i = 0; i < scan.block_count && !(is_about_return ? scan.returns : scan.links);
	     i++)
		scan_block(&scan, scan.blocks[i]);
	*answer = (struct callee_answer){
		.address = address,
		.is_known = code->fetches_left,
		.value = (scan.returns || scan.escapes) && (is_about_return || !scan.links),
	};
	return answer->value;
}

bool callee_ask(struct callees *callees, struct code *code, enum callee_question question,
		uint64_t address)
{
	if (code->view->is_generated)
		return question != CALLEE_IS_HELPER;
	callees->first_fetches_left = code->fetches_left;
	return ask(callees, code, question, address, 0);
}
