#include "symbol/kernel.h"

#include <errno.h>

#include "base/text.h"
#include "symbol/answer.h"
#include "symbol/demangle.h"
#include "symbol/kernel_lookup.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define IMAGE_SPAN_BYTES (UINT64_C(1) << 31)

enum {
	NOTES_LIMIT_BYTES = 4096
};

struct kernel_names {
	struct kernel_lookup *lookup; /* NULL if there are no names to be had */
	struct kernel_image kernel;

	/* The latest address's, since the next is likely to share them. */
	struct kernel_symbol symbol;
	bool has_symbol;
	struct kernel_image module;
	char *module_name;
};

/* sysfs gives the bare notes, and libelf reads only those of an image. */
static struct build_id read_build_id(const char *path)
{
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	CLEANUP(object_unrefp) struct object *object = NULL;
	struct image {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
		uint8_t notes[NOTES_LIMIT_BYTES];
	} image = { { ELFMAG "\2\1\1", .e_phoff = sizeof(Elf64_Ehdr), .e_phnum = 1 },
		    { PT_NOTE, .p_offset = offsetof(struct image, notes) } };

	image.segment.p_filesz = file ? fread(image.notes, 1, sizeof(image.notes), file) : 0;
	error_destroy(object_from_memory((struct bytes){ (uint8_t *)&image, sizeof(image) }, path,
					 &object));
	return object ? object->build_id : (struct build_id){ 0 };
}

/* The start of the text, which is near the top of the list. */
static struct error *read_kernel_base(uint64_t *base)
{
	CLEANUP(fclosep) FILE *file = fopen("/proc/kallsyms", "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	if (!file)
		return error_errno(errno, "cannot read /proc/kallsyms");
	while (getline(&line, &capacity, file) > 0) {
		if (!text_ends_with(line, " _text\n") && !text_ends_with(line, " _stext\n"))
			continue;
		*base = strtoull(line, NULL, 16);
		return *base ? NULL
			     : error_new(
				       "the kernel hides its addresses; this takes CAP_SYSLOG, and "
				       "the sysctl kernel.kptr_restrict below 2");
	}
	return error_new("/proc/kallsyms does not tell where the kernel starts");
}

/* A line of /proc/modules is "NAME SIZE USES USERS STATE 0xADDRESS". */
static uint64_t read_module_base(const char *name)
{
	CLEANUP(fclosep) FILE *file = fopen("/proc/modules", "re");
	AUTO_FREE char *prefix = xasprintf("%s ", name);
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		const char *address = strstr(line, " 0x");

		if (address && text_starts_with(line, prefix))
			return strtoull(address, NULL, 16);
	}
	return 0;
}

static struct kernel_image module_image(struct kernel_names *names, const char *bracketed)
{
	if (!names->module_name || strcmp(names->module_name, bracketed) != 0) {
		AUTO_FREE char *name = xstrndup(bracketed + 1, strcspn(bracketed + 1, " ]"));
		AUTO_FREE char *notes = xasprintf("/sys/module/%s/notes/.note.gnu.build-id", name);

		free(names->module_name);
		names->module_name = xstrdup(bracketed);
		names->module = (struct kernel_image){ names->module_name, read_module_base(name),
						       read_build_id(notes) };
	}
	return names->module;
}

static bool is_bpf(const char *name)
{
	static const char *const prefixes[] = { "bpf_prog_", "bpf_trampoline_" };

	/* The kernel's own functions have these prefixes too, but not a tag or key after them. */
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (text_starts_with(name, prefixes[i]) &&
		    strspn(name + strlen(prefixes[i]), "0123456789abcdef") >= 8)
			return true;
	}
	return false;
}

static struct kernel_image image_at(struct kernel_names *names, uint64_t runtime_address)
{
	const struct kernel_symbol *symbol = names->has_symbol ? &names->symbol : NULL;
	uint64_t start = symbol ? symbol->runtime_address : runtime_address;
	struct kernel_image image = names->kernel;

	if (symbol && symbol->module)
		image = module_image(names, symbol->module);
	else if (symbol && is_bpf(symbol->name))
		image = (struct kernel_image){ KERNEL_BPF_NAME };
	else if (!symbol && names->lookup)
		image = (struct kernel_image){ KERNEL_UNKNOWN_NAME };
	if (start < image.base_runtime_address ||
	    runtime_address - image.base_runtime_address >= IMAGE_SPAN_BYTES) {
		image.base_runtime_address = start - start % (IMAGE_SPAN_BYTES / 2);
		image.build_id.size = 0;
	}
	return image;
}

static void look_up(struct kernel_names *names, uint64_t runtime_address)
{
	struct kernel_symbol *symbol = &names->symbol;

	if (!names->has_symbol || runtime_address - symbol->runtime_address >= symbol->size_bytes)
		names->has_symbol =
			names->lookup && kernel_lookup_find(names->lookup, runtime_address, symbol);
}

struct error *kernel_resolve(enum symbol_detail detail, const uint64_t *addresses, size_t count,
			     kernel_symbol_visitor *visit, void *context)
{
	struct kernel_names names = { .kernel = { KERNEL_NAME, 0,
						  read_build_id("/sys/kernel/notes") } };
	struct error *error = read_kernel_base(&names.kernel.base_runtime_address)
				      ?: kernel_lookup_create(&names.lookup);

	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *function = NULL;
		AUTO_FREE char *piece = NULL;
		struct kernel_image image;
		struct answer answer;

		look_up(&names, addresses[i]);
		image = image_at(&names, addresses[i]);
		answer_init(&answer, addresses[i] - image.base_runtime_address);
		if (names.has_symbol && detail != SYMBOL_DETAIL_ADDRESSES) {
			function = symbol_function_name(names.symbol.name);
			piece = symbol_piece_name(names.symbol.name);
			answer.frame.function = function;
			answer.info.symbol = piece;
			answer.info.symbol_relative_address =
				names.symbol.runtime_address - image.base_runtime_address;
			answer.info.symbol_size_bytes = names.symbol.size_bytes;
			answer.info.is_named = true;
		}
		visit(context, i, &image, &answer.info);
	}
	kernel_lookup_destroy(names.lookup);
	free(names.module_name);
	return error_wrap(error, "kernel frames have no names");
}
