#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "object/object.h"
#include "support/test.h"

enum {
	PAGE_COUNT = 8
};

struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segments[4];
};

/* A file of PAGE_COUNT pages, old enough to be mapped. Its places are in sixteenths of a page. */
static int create_file(const Elf64_Phdr *segments, size_t count)
{
	struct image image = { { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					      ELFDATA2LSB, EV_CURRENT },
				 .e_phoff = sizeof(Elf64_Ehdr),
				 .e_phentsize = sizeof(Elf64_Phdr),
				 .e_phnum = count } };
	size_t unit = getpagesize() / 16;
	int fd = memfd_create("object", 0);

	for (size_t i = 0; i < count; i++)
		image.segments[i] =
			(Elf64_Phdr){ PT_LOAD, segments[i].p_flags, segments[i].p_offset * unit,
				      segments[i].p_vaddr * unit,
				      .p_filesz = segments[i].p_filesz * unit };
	assert_int_equal(write(fd, &image, sizeof(image)), sizeof(image));
	assert_int_equal(pwrite(fd, "!", 1, PAGE_COUNT * getpagesize() - 1), 1);
	assert_int_equal(futimens(fd, (struct timespec[2]){ 0 }), 0);
	return fd;
}

/* The page that a mapping of some of the file's pages starts at, or -1. */
static int64_t mapped_page(const struct object *object, uint64_t first_page, uint64_t page_count)
{
	uint64_t page = getpagesize(), address;

	if (!object_mapping_address(object, first_page * page, page_count * page, &address))
		return -1;
	assert_int_equal(address % page, 0);
	return address / page;
}

TEST(segments_that_share_file_pages_keep_their_own_addresses)
{
	const Elf64_Phdr segments[] = {
		{ .p_flags = PF_R, .p_offset = 0x00, .p_vaddr = 0x1000, .p_filesz = 0x14 },
		{ .p_flags = PF_X, .p_offset = 0x14, .p_vaddr = 0x1024, .p_filesz = 0x14 },
		{ .p_flags = PF_X, .p_offset = 0x28, .p_vaddr = 0x1108, .p_filesz = 0x30 },
		{ .p_flags = PF_W, .p_offset = 0x58, .p_vaddr = 0x1208, .p_filesz = 0x04 },
	};
	AUTO_CLOSE int fd = create_file(segments, ARRAY_SIZE(segments));
	CLEANUP(object_unrefp) struct object *object = NULL;

	assert_ok(object_open(fd, "packed", &object));
	assert_int_equal(mapped_page(object, 1, 2), 0x02);
	assert_int_equal(mapped_page(object, 2, 4), 0x10);
	assert_int_equal(mapped_page(object, 4, 1), 0x12);
	assert_int_equal(mapped_page(object, 5, 1), 0x13);
	assert_int_equal(mapped_page(object, 7, 1), -1);
}

TEST(a_truncated_file_reads_as_zeros_and_stays_spoilt)
{
	AUTO_CLOSE int fd = create_file(NULL, 0);
	CLEANUP(object_unrefp) struct object *object = NULL;
	const volatile uint8_t *last;

	assert_ok(object_open(fd, "shrinking", &object));
	last = &object->file.data[object->file.size - 1];
	assert_true(object_is_intact(object));
	assert_int_equal(*last, '!');
	assert_int_equal(ftruncate(fd, getpagesize()), 0);
	assert_int_equal(*last, 0);
	assert_int_equal(pwrite(fd, "!", 1, object->file.size - 1), 1);
	assert_false(object_is_intact(object));
}

TEST(files_with_no_build_id_are_told_apart_by_one_byte)
{
	AUTO_CLOSE int fd = create_file(NULL, 0);
	CLEANUP(object_unrefp) struct object *first = NULL;
	CLEANUP(object_unrefp) struct object *same = NULL;
	CLEANUP(object_unrefp) struct object *changed = NULL;

	assert_ok(object_open(fd, "first", &first));
	assert_ok(object_from_memory(first->file, "same", &same));
	assert_int_equal(pwrite(fd, "?", 1, first->file.size / 2), 1);
	assert_ok(object_open(fd, "changed", &changed));
	assert_int_equal(first->content_hash, same->content_hash);
	assert_int_not_equal(first->content_hash, changed->content_hash);
	assert_false(object_is_intact(first));
	assert_true(object_is_intact(same));
}

TEST(our_own_code_is_where_the_loader_put_it)
{
	AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY);
	CLEANUP(object_unrefp) struct object *object = NULL;
	uintptr_t entry = getauxval(AT_ENTRY);
	struct object_section text;

	assert_ok(object_open(fd, "self", &object));
	assert_memory_equal(object_bytes_at(object, object->entry_relative_address).data,
			    (const void *)entry, 16);
	assert_true(object_find_section(object, ".text", &text));
	assert_true(object_segment_at(object, text.relative_address)->is_executable);
	assert_true(object->eh_frame_hdr.bytes.size > 0);
}

TEST(the_vdso_has_code_and_a_build_id)
{
	CLEANUP(object_unrefp) struct object *vdso = NULL;
	struct object_section text;

	assert_ok(object_open_vdso(&vdso));
	assert_true(object_find_section(vdso, ".text", &text));
	assert_true(vdso->build_id.size > 0);
}

TEST(what_is_not_elf_is_refused_with_the_reason)
{
	static const uint8_t script[] = "#!/bin/sh\nexit 0\n", stub[EI_NIDENT] = ELFMAG "\2\1\1";
	AUTO_CLOSE int directory = open(".", O_RDONLY);
	struct object *object;

	assert_fails_with(
		object_from_memory((struct bytes){ script, sizeof(script) }, "a", &object),
		"not an ELF file");
	assert_fails_with(object_from_memory((struct bytes){ stub, sizeof(stub) }, "b", &object),
			  "cut short");
	assert_fails_with(object_open(directory, "c", &object), "not a regular file");
}

TEST(a_file_that_claims_millions_of_sections_is_refused)
{
	AUTO_CLOSE int fd = create_file(NULL, 0);
	const Elf64_Shdr first = { .sh_size = 1 << 26 };
	const Elf64_Off offset = sizeof(Elf64_Ehdr);
	struct object *object;

	assert_true(pwrite(fd, &offset, sizeof(offset), offsetof(Elf64_Ehdr, e_shoff)) > 0);
	assert_true(pwrite(fd, &first, sizeof(first), offset) > 0);
	assert_int_equal(ftruncate(fd, offset + first.sh_size * sizeof(first)), 0);
	assert_fails_with(object_open(fd, "sparse", &object), "too many sections");
}

TEST(a_file_that_lost_its_end_keeps_its_segments_and_build_id)
{
	CLEANUP(object_unrefp) struct object *whole = NULL, *cut = NULL;
	AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY);

	assert_ok(object_open(fd, "self", &whole));
	assert_ok(object_from_memory(bytes_slice(whole->file, 0, 8192), "cut", &cut));
	assert_int_equal(cut->segment_count, whole->segment_count);
	assert_true(cut->build_id.size && build_id_equal(&cut->build_id, &whole->build_id));
}

TEST(segments_beyond_any_real_number_are_left_out)
{
	static struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[1000];
	} file = { { ELFMAG "\2\1\1", .e_phoff = sizeof(Elf64_Ehdr), .e_phnum = 1000 },
		   { [0 ... 999] = { .p_type = PT_LOAD, .p_memsz = 1 } } };
	CLEANUP(object_unrefp) struct object *object = NULL;

	assert_ok(object_from_memory((struct bytes){ (const uint8_t *)&file, sizeof(file) }, "made",
				     &object));
	assert_int_equal(object->segment_count, 256);
}
