/* The rows are for x86_64. A test compares each with that version's headers. */
#include "runtime/php/recognize.h"

static const struct {
	uint32_t api_number;
	struct php_layout layout;
} versions[] = {
	/* closure, frame, time; handler, count, instructions, file, line; frame, parent,
	   placeholder */
	{ 20190902 /* 7.4 */, { 1 << 20, 488, 440, 48, 60, 64, 136, 144, 64, 160, 200 } },
	{ 20200930 /* 8.0 */, { 1 << 22, 488, 440, 56, 68, 72, 144, 152, 56, 152, 192 } },
	{ 20210902 /* 8.1 */, { 1 << 22, 488, 440, 56, 68, 72, 144, 152, 56, 152, 184 } },
	{ 20220829 /* 8.2 */, { 1 << 22, 488, 440, 72, 80, 88, 152, 160, 56, 152, 184 } },
	{ 20230831 /* 8.3 */, { 1 << 22, 488, 440, 72, 76, 80, 144, 152, 56, 152, 184 } },
	{ 20240924 /* 8.4 */, { 1 << 22, 488, 440, 88, 96, 104, 168, 176, 56, 152, 184 } },
	{ 20250925 /* 8.5 */, { 1 << 22, 512, 440, 88, 96, 104, 168, 176, 56, 152, 184 } },
	{ 20260924 /* 8.6 */, { 1 << 22, 512, 432, 88, 96, 104, 168, 176, 56, 152, 184 } },
};

bool php_find_layout(uint32_t api_number, uint16_t elf_machine, struct php_layout *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (versions[i].api_number != api_number)
			continue;
		*out = versions[i].layout;
		if (elf_machine == EM_AARCH64)
			out->sapi_request_time -= 16; /* it follows a struct stat */
		return elf_machine == EM_X86_64 || elf_machine == EM_AARCH64;
	}
	return false;
}
