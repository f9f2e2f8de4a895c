#include "process/memory.h"

#include <fcntl.h>
#include <sys/param.h>

#include "process/proc.h"

static void close_memory(struct process_memory *memory)
{
	if (memory->is_open)
		close(memory->fd);
	memory->is_open = false;
}

void process_memory_deinit(struct process_memory *memory)
{
	close_memory(memory);
	free(memory->pages);
}

void process_memory_begin(struct process_memory *memory, struct task task, uint64_t identity,
			  int64_t sample_ns, int64_t now_ns)
{
	if (identity != memory->identity) {
		close_memory(memory);
		memory->page_count = 0;
	}
	memory->task = task;
	memory->identity = identity;
	memory->sample_ns = sample_ns;
	memory->now_ns = now_ns;
	memory->round++;
	memory->read_count = memory->leader = 0;
}

bool process_memory_read(struct process_memory *memory, uint64_t runtime_address, void *out,
			 size_t size_bytes)
{
	if (memory->read_count++ >= MEMORY_READ_LIMIT)
		return false;
	if (!memory->is_open) {
		memory->fd = proc_open(memory->task, "mem", O_RDONLY);
		if (memory->fd < 0 && memory->leader)
			memory->fd = proc_open((struct task){ memory->task.proc, memory->leader },
					       "mem", O_RDONLY);
		memory->is_open = memory->fd >= 0;
	}
	ssize_t count =
		memory->is_open ? pread(memory->fd, out, size_bytes, (off_t)runtime_address) : -1;

	/* The file is of a thread that had already lost its memory, or of an earlier program. */
	if (!count && size_bytes)
		close_memory(memory);
	return count == (ssize_t)size_bytes;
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
		page->is_present = process_memory_read(memory, page->runtime_address, page->bytes,
						       MEMORY_PAGE_BYTES);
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
