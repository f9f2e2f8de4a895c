/* The rows are for x86_64. A test compares each with that version's internal headers. */
#include "runtime/ruby/recognize.h"

static const struct {
	uint32_t major, minor;
	struct ruby_layout layout;
} versions[] = {
	/* machine, frame, lines, small; path, attached, singleton, shapes; operator, next id */
	{ 3, 1, { 144, 64, 120, true, 0, 0, 1 << 12, 0, 169, 239 } },
	{ 3, 2, { 152, 64, 112, false, 0, 0, 1 << 12, 376, 169, 242 } },
	{ 3, 3, { 152, 56, 112, false, 152, 128, 1 << 12, 0, 169, 242 } },
	{ 3, 4, { 144, 56, 112, false, 152, 128, 1 << 13, 0, 170, 247 } },
	{ 4, 0, { 176, 56, 112, false, 152, 136, 1 << 13, 0, 171, 251 } },
};

bool ruby_find_layout(uint32_t major, uint32_t minor, uint16_t elf_machine, struct ruby_layout *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (versions[i].major != major || versions[i].minor != minor)
			continue;
		*out = versions[i].layout;
		if (elf_machine == EM_AARCH64 && out->vm_shapes)
			out->vm_shapes += 16; /* it follows two mutexes */
		return elf_machine == EM_X86_64 || elf_machine == EM_AARCH64;
	}
	return false;
}
