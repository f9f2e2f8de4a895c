/* What both halves of a transfer use; see transfer.h. */
#include "store/transfer.h"

enum string_code {
	STRING_LIKELY,
	STRING_NONE,
	STRING_NEW,
	STRING_OLD, /* its distance from the column's last one follows */
};

void transfer_init(struct transfer *transfer, struct columns *columns, struct profile *profile,
		   enum column text_column)
{
	*transfer = (struct transfer){ columns, profile,
				       xcalloc(profile->strings.strings.count, sizeof(uint32_t)),
				       .text_column = text_column };
}

void transfer_deinit(struct transfer *transfer)
{
	free(transfer->numbers_plus_one);
	vec_free(&transfer->strings);
}

static enum string_code code_of(const struct transfer *transfer, string_id id, string_id likely)
{
	if (transfer->columns->is_reading || id == likely)
		return STRING_LIKELY;
	if (id == NO_INDEX)
		return STRING_NONE;
	return transfer->numbers_plus_one[id] ? STRING_OLD : STRING_NEW;
}

static string_id pass_new_string(struct transfer *transfer, string_id id)
{
	struct columns *columns = transfer->columns;

	if (columns->is_reading) {
		id = profile_intern(transfer->profile,
				    column_text(columns, transfer->text_column, NULL));
	} else {
		column_text(columns, transfer->text_column, profile_string(transfer->profile, id));
		transfer->numbers_plus_one[id] = transfer->strings.count + 1;
	}
	vec_push(&transfer->strings, id);
	return id;
}

string_id transfer_string(struct transfer *transfer, enum column column, string_id id,
			  string_id likely)
{
	struct columns *columns = transfer->columns;
	uint64_t code = column_number(columns, column, code_of(transfer, id, likely));

	if (code == STRING_LIKELY || code == STRING_NONE)
		return code == STRING_LIKELY ? likely : NO_INDEX;
	if (code == STRING_NEW)
		return pass_new_string(transfer, id);
	uint32_t *last = &transfer->last_numbers[column];

	*last = column_near(columns, column,
			    columns->is_reading ? 0 : transfer->numbers_plus_one[id] - 1, *last, 1);
	return columns_check(columns, *last < transfer->strings.count)
		       ? transfer->strings.items[*last]
		       : NO_INDEX;
}

string_id transfer_name(struct transfer *transfer, enum column column, string_id id)
{
	string_id name = transfer_string(transfer, column, id, NO_INDEX);

	return columns_check(transfer->columns, name != NO_INDEX) ? name : transfer->profile->title;
}

uint64_t transfer_below(struct transfer *transfer, enum column column, uint64_t value,
			uint64_t limit)
{
	value = column_number(transfer->columns, column, value);
	return columns_check(transfer->columns, value < limit) ? value : 0;
}
