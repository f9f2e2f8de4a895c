#include "report/origins.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "base/text.h"

/* A passage hands on more than this much of its time; less will do at the start of a stack. */
#define START_UP_SHARE 0.5
#define PASSAGE_SHARE 0.9

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && (**prefixes != *text || !text_starts_with(text, *prefixes)))
		prefixes++;
	return *prefixes;
}

static bool matches_any(const char *text, const char *const *globs)
{
	while (*globs && fnmatch(*globs, text, 0) != 0)
		globs++;
	return *globs;
}

static enum origin origin_of_path(const char *path)
{
	if (matches_any(path, LIST("*/site-packages/*", "*/dist-packages/*", "*/node_modules/*",
				   "*/gems/*", "*/registry/src/*", "*/pkg/mod/*")))
		return ORIGIN_PACKAGE;
	/* An interpreter keeps its library in a folder that is named for its version. */
	if (matches_any(path, LIST("*/include/c++/*", "/rustc/*", "/rust/deps/*",
				   "/usr/src/rustc-*", "*/lib/rustlib/*", "*/lib/*[0-9].[0-9]*/*",
				   "*/lib64/*[0-9].[0-9]*/*", "<frozen *", "node:*")))
		return ORIGIN_LANGUAGE;
	if (starts_with_any(path, LIST("/usr/include/", "/usr/lib", "/lib", "/usr/bin/", "/bin/",
				       "/usr/sbin/", "/sbin/", "/usr/share/")))
		return ORIGIN_PACKAGE;
	return ORIGIN_OWN;
}

static enum origin origin_of_lib(const struct profile *profile, const struct profile_lib *lib)
{
	if (starts_with_any(profile_string(profile, lib->name) ?: "",
			    LIST("libc.", "libc-", "libpthread", "ld-linux", "ld-musl", "libstdc++",
				 "libc++", "[vdso]", "[kernel")))
		return ORIGIN_SYSTEM;
	return origin_of_path(profile_string(profile, lib->path) ?: "");
}

static enum origin origin_of_name(const char *name, const char *file, bool is_script)
{
	if (is_script)
		return starts_with_any(name, LIST("java.", "jdk.", "sun.")) ? ORIGIN_LANGUAGE
									    : ORIGIN_OWN;
	/* The C runtime of a static program, and what stands for it in Go's. */
	if (starts_with_any(name, LIST("__", "pthread_", "runtime.futex", "runtime.note",
				       "runtime.mPark", "runtime.usleep", "runtime.epollwait",
				       "runtime/internal/syscall.", "internal/runtime/syscall.",
				       "syscall.Syscall", "syscall.RawSyscall")) ||
	    strcmp(name, "_start") == 0)
		return ORIGIN_SYSTEM;
	/* In C++ these two are anybody's to use. */
	if (starts_with_any(name + (*name == '<'), LIST("core::", "alloc::")))
		return !file || text_ends_with(file, ".rs") ? ORIGIN_LANGUAGE : ORIGIN_OWN;
	if (starts_with_any(name + (*name == '<'),
			    LIST("std::", "runtime.", "runtime/", "internal/", "syscall.", "sync.",
				 "time.", "os.", "os/", "io.", "bufio.", "fmt.", "log.", "net.",
				 "net/", "crypto/", "database/sql.", "encoding/", "compress/",
				 "reflect.", "sort.", "testing.")))
		return ORIGIN_LANGUAGE;
	return ORIGIN_OWN;
}

static const char *unseen_waits_of(const char *name)
{
	if (starts_with_any(name, LIST("runtime.mcall", "runtime.mstart", "runtime.goexit",
				       "runtime.main")))
		return "Only threads' waits are seen. A goroutine that waits for a channel, a "
		       "lock, "
		       "a timer or the network gives up its thread, and is not here.";
	if (starts_with_any(name + (*name == '<'),
			    LIST("BaseEventLoop.", "tokio::runtime::", "async_executor::", "uv_run",
				 "std::__n4861::coroutine_handle", "std::__1::coroutine_handle",
				 "java.lang.VirtualThread.")))
		return "Only threads' waits are seen. A coroutine or an async task that waits "
		       "gives "
		       "up its thread, and is not here.";
	return NULL;
}

/* By library: whether its code calls a script's. */
static bool *find_interpreters(const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	bool *is_interpreter = xcalloc(profile->libs.count, sizeof(bool));

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t parent = profile_stack(profile, stack)->parent;

		if (tally->category_of_stack[stack] < CATEGORY_BUILT_IN_COUNT ||
		    parent == NO_INDEX || !ends_in_script(profile, stack) ||
		    ends_in_script(profile, parent))
			continue;
		uint32_t lib = profile_func(profile, profile_leaf(profile, parent)->func)->lib;

		if (lib != NO_INDEX)
			is_interpreter[lib] = true;
	}
	return is_interpreter;
}

/* What the libraries and the source files say, each of which many functions share. */
struct clues {
	bool *is_interpreter;
	uint8_t *libs, *sources;
};

static struct func_origin judge(const struct profile *profile, const struct clues *clues,
				const struct profile_frame *frame)
{
	const struct profile_func *func = profile_func(profile, frame->func);
	const char *name = profile_string(profile, func->name);
	const char *file =
		func->source == NO_INDEX
			? NULL
			: profile_string(profile, profile_source(profile, func->source)->filename);
	struct func_origin result = {
		.origin = origin_of_name(name, file, func->flags & FUNC_IS_SCRIPT),
		.is_script = func->flags & FUNC_IS_SCRIPT,
		.is_unnamed = is_made_up_name(name),
		.is_scheduler = strstr(name, "schedule"),
	};

	if (func->source != NO_INDEX)
		result.origin = MIN(result.origin, clues->sources[func->source]);
	if (func->lib != NO_INDEX && !result.is_script) {
		result.origin = MIN(result.origin, clues->libs[func->lib]);
		result.is_interpreter = clues->is_interpreter[func->lib];
	}
	/* A runtime's stubs have its category, and are no script's code. */
	result.is_interpreter |= frame->category >= CATEGORY_BUILT_IN_COUNT && !result.is_script &&
				 func->lib == NO_INDEX;
	if (result.is_interpreter)
		result.origin = MIN(result.origin, ORIGIN_LANGUAGE);
	if (frame->category == CATEGORY_KERNEL || frame->category == CATEGORY_IDLE ||
	    frame->category == CATEGORY_LABEL || text_starts_with(name, FRAME_INCOMPLETE_PREFIX))
		result.origin = ORIGIN_SYSTEM;
	return result;
}

static void judge_functions(struct origins *origins, const struct tally *tally)
{
	const struct profile *profile = tally->profile;
	AUTO_FREE bool *is_interpreter = find_interpreters(tally);
	AUTO_FREE bool *is_judged = xcalloc(profile->funcs.count, sizeof(bool));
	AUTO_FREE uint8_t *libs = xcalloc(profile->libs.count, 1);
	AUTO_FREE uint8_t *sources = xcalloc(profile->sources.count, 1);

	for (uint32_t i = 0; i < profile->libs.count; i++)
		libs[i] = origin_of_lib(profile, profile_lib(profile, i));
	for (uint32_t i = 0; i < profile->sources.count; i++)
		sources[i] = origin_of_path(
			profile_string(profile, profile_source(profile, i)->filename));
	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t func = profile_leaf(profile, stack)->func;

		if (is_judged[func])
			continue;
		is_judged[func] = true;
		origins->funcs[func] =
			judge(profile, &(struct clues){ is_interpreter, libs, sources },
			      profile_leaf(profile, stack));
		origins->unseen_waits =
			origins->unseen_waits
				?: unseen_waits_of(profile_string(
					   profile, profile_func(profile, func)->name));
	}
}

/* Even the standard library's scripts tell more than their interpreter. */
static bool reaches(struct func_origin func, enum origin bar)
{
	return func.origin >= bar || (func.is_script && bar == ORIGIN_PACKAGE);
}

/* Marks the functions below the origin `bar` whose time nearly all goes on to code that is not. */
static void find_passages(struct origins *origins, const struct tally *tally, enum origin bar)
{
	const struct profile *profile = tally->profile;
	AUTO_FREE double *handed_on = xcalloc(profile->stacks.count, sizeof(double));
	AUTO_FREE double *balances = xcalloc(tally->functions.count, sizeof(double));
	AUTO_FREE bool *has_begun = xcalloc(profile->stacks.count, sizeof(bool));

	for (uint32_t stack = 0; stack < profile->stacks.count; stack++) {
		uint32_t parent = profile_stack(profile, stack)->parent;

		has_begun[stack] = (parent != NO_INDEX && has_begun[parent]) ||
				   reaches(origin_of_stack(origins, profile, stack), bar);
	}
	for (uint32_t stack = profile->stacks.count; stack--;) {
		uint32_t parent = profile_stack(profile, stack)->parent;
		uint32_t function = tally->function_of_stack[stack];
		double total = tally->stacks[stack].total.measured;

		if (reaches(origin_of_stack(origins, profile, stack), bar)) {
			balances[function] -= total;
			handed_on[stack] = total;
		} else if (tally->category_of_stack[stack] != CATEGORY_LABEL &&
			   !tally->is_notice[function]) {
			balances[function] +=
				handed_on[stack] -
				(has_begun[stack] ? PASSAGE_SHARE : START_UP_SHARE) * total;
		}
		if (parent != NO_INDEX)
			handed_on[parent] += handed_on[stack];
	}
	for (uint32_t i = 0; i < tally->functions.count; i++)
		origins->is_passage[i] |= balances[i] > 0;
}

void origins_init(struct origins *origins, const struct tally *tally)
{
	*origins = (struct origins){
		.funcs = xcalloc(tally->profile->funcs.count, sizeof(*origins->funcs)),
		.is_passage = xcalloc(tally->functions.count, sizeof(bool)),
	};
	judge_functions(origins, tally);
	find_passages(origins, tally, ORIGIN_PACKAGE);
	find_passages(origins, tally, ORIGIN_OWN);
}

void origins_deinit(struct origins *origins)
{
	free(origins->funcs);
	free(origins->is_passage);
}
