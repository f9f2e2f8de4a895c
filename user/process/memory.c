#include "process/memory.h"

#include <fcntl.h>
#include <sys/param.h>

#include "process/proc.h"

void process_memory_deinit(struct process_memory *memory)
{
	free(memory->pages);
}

void process_memory_begin(struct process_memory *memory, struct task task, uint64_t identity,
			  int64_t sample_ns, int64_t now_ns)
{
	*memory = (struct process_memory){ task,
					   identity,
					   sample_ns,
					   now_ns,
					   memory->round + 1,
					   memory->pages,
					   identity == memory->identity ? memory->page_count : 0 };
}

/* The page that has the address, else the one to replace; NULL if this sample uses them all. */
static struct memory_page *choose_page(struct process_memory *memory, uint64_t start)
{
	struct memory_page *oldest = memory->pages =
		memory->pages ?: xcalloc(MEMORY_PAGE_LIMIT, sizeof(*memory->pages));

	for (struct memory_page *page = oldest; page < memory->pages + memory->page_count; page++) {
		if (page->runtime_address == start)
			return page;
		oldest = page->round < oldest->round ? page : oldest;
	}
	if (memory->page_count < MEMORY_PAGE_LIMIT)
		oldest = &memory->pages[memory->page_count++];
	else if (oldest->round == memory->round)
		return NULL;
	oldest->runtime_address = start;
	oldest->read_ns = INT64_MIN;
	oldest->round = 0;
	return oldest;
}

struct bytes process_memory_page(struct process_memory *memory, uint64_t runtime_address)
{
	uint64_t offset = runtime_address % MEMORY_PAGE_BYTES;
	struct memory_page *page = choose_page(memory, runtime_address - offset);

	if (!page)
		return (struct bytes){ 0 };
	if (page->read_ns < memory->sample_ns && page->round != memory->round) {
		AUTO_CLOSE int fd = proc_open(memory->task, "mem", O_RDONLY);

		page->is_present = pread(fd, page->bytes, MEMORY_PAGE_BYTES,
					 (off_t)page->runtime_address) == MEMORY_PAGE_BYTES;
		page->read_ns = memory->now_ns;
	}
	page->round = memory->round;
	return (struct bytes){ page->bytes + offset,
			       page->is_present * (MEMORY_PAGE_BYTES - offset) };
}

bool process_memory_copy(struct process_memory *memory, uint64_t runtime_address, void *out,
			 size_t size_bytes)
{
	for (size_t done = 0; done < size_bytes;) {
		struct bytes page = process_memory_page(memory, runtime_address + done);
		size_t size = MIN(page.size, size_bytes - done);

		if (!size)
			return false;
		memcpy((char *)out + done, page.data, size);
		done += size;
	}
	return true;
}
