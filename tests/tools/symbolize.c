/*
 * Names the hexadecimal addresses on stdin: an ELF file's virtual addresses, or the kernel's.
 *
 * Prints a line for each, "ADDRESS IMAGE SYMBOL START SIZE", and under it one for each frame,
 * outermost first: "FUNCTION FILE FUNCTION_LINE LINE_FILE LINE COLUMN", all with tabs.
 */
#include <argp.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "object/debug_file.h"
#include "symbol/symbolizer.h"

struct job {
	struct symbolizer_options options;
	struct string_vec directories;
	const char *path, *root, *command;
	struct u64_vec addresses;
	uint64_t base;
};

static const struct argp_option options[] = {
	{ "functions", 'f', NULL, 0, "No inline frames or lines" },
	{ "addresses", 'a', NULL, 0, "No names" },
	{ "symbol-dir", 'd', "DIR", 0, "Search here for debug files" },
	{ "debuginfod", 'D', "SECONDS", 0, "Download debug files, within this time" },
	{ "root", 'r', "DIR", 0, "FILE is inside this root directory" },
	{ "meanwhile", 'm', "COMMAND", 0, "Run this between opening FILE and naming" },
	{ "hurry", 'h', NULL, 0, "As after a second Ctrl-C" },
	{ 0 },
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	static const sig_atomic_t always = 1;
	struct job *job = state->input;

	if (key == 'f' || key == 'a') {
		job->options.detail =
			key == 'f' ? SYMBOL_DETAIL_FUNCTIONS : SYMBOL_DETAIL_ADDRESSES;
	} else if (key == 'd') {
		vec_push(&job->directories, argument);
	} else if (key == 'D') {
		job->options.use_debuginfod = true;
		job->options.debuginfod_timeout_ns = strtod(argument, NULL) * NS_PER_SECOND;
	} else if (key == 'r') {
		job->root = argument;
	} else if (key == 'm') {
		job->command = argument;
	} else if (key == 'h') {
		job->options.hurry = &always;
	} else if (key == ARGP_KEY_ARG) {
		job->path = argument;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void print(uint64_t address, const char *image, uint64_t base,
		  const struct symbol_info *info)
{
	printf("%" PRIx64 "\t%s\t%s\t%" PRIx64 "\t%" PRIu64 "\n", address, image,
	       info->symbol ?: "", base + info->symbol_relative_address, info->symbol_size_bytes);
	for (size_t i = 0; i < info->frame_count; i++) {
		const struct source_frame *frame = &info->frames[i];

		printf("\t%s\t%s\t%u\t%s\t%u\t%u\n", frame->function, frame->file ?: "",
		       frame->function_line, frame->other_file ?: frame->file ?: "",
		       frame->other_line ?: frame->line, frame->column);
	}
}

static void print_user(void *context, size_t index, const struct symbol_info *info)
{
	const struct job *job = context;

	print(job->base + job->addresses.items[index], "", job->base, info);
}

static void print_kernel(void *context, size_t index, const struct kernel_image *image,
			 const struct symbol_info *info)
{
	const struct job *job = context;

	print(job->addresses.items[index], image->name, image->base_runtime_address, info);
}

static struct error *resolve_file(struct job *job, struct symbolizer *symbolizer)
{
	AUTO_FREE char *path = xasprintf("%s%s", job->root ?: "", job->path);
	CLEANUP(object_unrefp) struct object *object = NULL;
	AUTO_CLOSE int root_fd = job->root ? open(job->root, O_PATH) : -1;
	AUTO_CLOSE int fd = open(path, O_RDONLY);

	TRY(object_open(fd, job->path, &object));
	if (root_fd >= 0)
		debug_files_attach(object, root_fd);
	if (job->command && system(job->command) != 0) /* NOLINT(cert-env33-c): the test's own */
		return error_new("%s failed", job->command);
	job->base = object->base_virtual_address;
	vec_for_each(address, &job->addresses)
		*address -= job->base;
	free(symbolizer_resolve(symbolizer, object, job->addresses.items, job->addresses.count,
				print_user, job));
	return NULL;
}

int main(int argc, char **argv)
{
	struct job job = { .options = { SYMBOL_DETAIL_LINES, &job.directories } };
	CLEANUP(symbolizer_destroyp) struct symbolizer *symbolizer = NULL;
	struct error *error = NULL;
	char line[32];

	argp_parse(&(struct argp){ options, parse_option, "[FILE]" }, argc, argv, 0, NULL, &job);
	while (fgets(line, sizeof(line), stdin))
		vec_push(&job.addresses, strtoull(line, NULL, 16));
	symbolizer = symbolizer_create(&job.options);
	if (job.path)
		error = resolve_file(&job, symbolizer);
	else
		symbolizer_resolve_kernel(symbolizer, job.addresses.items, job.addresses.count,
					  print_kernel, &job);
	vec_free(&job.addresses);
	vec_free(&job.directories);
	return error ? error_report(error) : 0;
}
