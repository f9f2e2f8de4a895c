/* The way back from firefox_write_blocks(). */
#include <math.h>

#include "format/firefox/reader.h"
#include "profile/heap.h"

void firefox_read_blocks(struct file_object own)
{
	struct file_object table = member_table(own, "blocks", OPTIONAL);
	struct file_array ids = member_column(table, "idDeltas", REQUIRED);
	struct file_array sizes = member_column(table, "size", REQUIRED);
	struct file_array weights = member_column(table, "weight", REQUIRED);
	struct file_array frees = member_column(table, "freeTime", REQUIRED);
	uint64_t id = 0;

	FOR_ROWS(i, table.length, own.reader) {
		id += integer_at(&ids, i, -MAX_EXACT_INTEGER, MAX_EXACT_INTEGER, 0);
		profile_note_block(
			own.reader->profile,
			(struct heap_block){
				id, isnan(number_at(&frees, i)) ? NEVER_FREED : time_at(&frees, i),
				integer_at(&sizes, i, 0, MAX_EXACT_INTEGER, 0),
				integer_at(&weights, i, 0, MAX_EXACT_INTEGER, 0) });
	}
}
