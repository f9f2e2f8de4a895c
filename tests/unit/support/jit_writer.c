#include "jit_writer.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "runtime/jit/names.h"

#define PUT(out, type, ...) fwrite((type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }), 1, out)

void jit_writer_init(struct jit_writer *writer, bool is_dump)
{
	writer->files = jit_files_create(0, 0);
	writer->file = is_dump ? &writer->files->dump : &writer->files->map;
	writer->file->fd = memfd_create("jit", MFD_CLOEXEC);
	writer->file->index = jit_index_create();
	writer->out = fdopen(dup(writer->file->fd), "w");
	if (is_dump)
		PUT(writer->out, uint32_t, 0x4a695444, 1, 40, 0, 0, 0, 0, 0, 0, 0);
}

void jit_writer_deinit(struct jit_writer *writer)
{
	fclose(writer->out);
	jit_files_unref(writer->files);
}

void jit_writer_add(struct jit_writer *writer, uint64_t start, uint32_t size_bytes, uint32_t number,
		    int64_t time_ns)
{
	char name[48] = "";

	snprintf(name, sizeof(name), "code_%u", number);
	if (writer->file == &writer->files->map) {
		fprintf(writer->out, "%" PRIx64 " %x %-48s\n", start, size_bytes, name);
		return;
	}
	PUT(writer->out, uint32_t, DUMP_LINES, 56);
	PUT(writer->out, uint64_t, time_ns, start, 1, start, number, 'f');
	PUT(writer->out, uint32_t, DUMP_LOAD, DUMP_LOAD_FIELDS_BYTES + sizeof(name));
	PUT(writer->out, uint64_t, time_ns, 0, start, start, size_bytes, number);
	fwrite(name, sizeof(name), 1, writer->out);
}

void jit_writer_flush(struct jit_writer *writer, int64_t time_ns)
{
	fflush(writer->out);
	vec_push(&writer->file->sightings,
		 (struct sighting){ ftell(writer->out), time_ns, time_ns });
}

void jit_writer_ask(struct jit_writer *writer, const uint64_t *addresses, size_t count,
		    int64_t time_ns, uint32_t *numbers)
{
	AUTO_FREE uint64_t *sorted = xduplicate(addresses, count * sizeof(*addresses));
	CLEANUP(profile_destroyp) struct profile *profile = profile_create();
	CLEANUP(jit_history_deinit) struct jit_history history;

	jit_history_init(&history, (struct u64_vec){ sorted, count }, time_ns, time_ns + 1);
	jit_history_read(&history, writer->files);
	for (size_t i = 0; i < count; i++) {
		struct jit_answer answer = jit_name(&history, NULL, profile, addresses[i], time_ns);

		numbers[i] = 0;
		if (!answer.frame_count)
			continue;
		const struct profile_frame *frame = profile_frame(profile, answer.frames[0]);
		const char *name =
			profile_string(profile, profile_func(profile, frame->func)->name);

		numbers[i] = strtoul(name + strlen("code_"), NULL, 10);
		if (history.is_dump && frame->line != numbers[i])
			numbers[i] = UINT32_MAX;
	}
}
