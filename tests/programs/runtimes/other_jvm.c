/*
 * To be called libjvm.so: it spins in generated code. With -DTABLES, it also describes itself as
 * HotSpot 99 would.
 */
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#ifdef TABLES
static int major = 99;
static const char *release = "99.0.1+7";
static struct entry {
	const char *type, *field;
	uint64_t offset;
	void *address;
} entries[] = { { "Abstract_VM_Version", "_vm_major_version", 0, &major },
		{ "Abstract_VM_Version", "_s_vm_release", 0, &release },
		{ NULL, NULL, 0, NULL } };

struct entry *gHotSpotVMStructs = entries, *gHotSpotVMTypes = entries + 2;
uint64_t gHotSpotVMStructEntryArrayStride = sizeof(struct entry),
	 gHotSpotVMStructEntryTypeNameOffset = offsetof(struct entry, type),
	 gHotSpotVMStructEntryFieldNameOffset = offsetof(struct entry, field),
	 gHotSpotVMStructEntryOffsetOffset = offsetof(struct entry, offset),
	 gHotSpotVMStructEntryAddressOffset = offsetof(struct entry, address),
	 gHotSpotVMTypeEntryArrayStride = sizeof(struct entry), gHotSpotVMTypeEntryTypeNameOffset,
	 gHotSpotVMTypeEntrySizeOffset;
#endif

int main(void)
{
#ifdef __x86_64__
	static const uint8_t count_down[] = { 0xff, 0xcf, 0x75, 0xfc, 0xc3 };
#else
	static const uint32_t count_down[] = { 0x71000400, 0x54ffffe1, 0xd65f03c0 };
#endif
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, count_down, sizeof(count_down));
	__builtin___clear_cache(code, code + sizeof(count_down));
	while (clock() < CLOCKS_PER_SEC / 2)
		((void (*)(int))code)(1000000);
	return 0;
}
