/*
 * time_parsing FILE.json: prints two CPU times, in milliseconds. The first is what yajl alone takes
 * to check the text, converting and keeping nothing; the second is ours, to build the whole tree.
 */
#include <fcntl.h>
#include <time.h>
#include <yajl/yajl_parse.h>

#include "base/file.h"
#include "codec/json_tree.h"

static struct error *next_piece(void *text, struct bytes *piece)
{
	*piece = reader_take(text, reader_left(text) < 1 << 18 ? reader_left(text) : 1 << 18);
	return NULL;
}

static struct error *time_parsing(const char *path)
{
	CLEANUP(vec_free) struct byte_vec text = { 0 };
	CLEANUP(string_table_deinit) struct string_table strings = { 0 };
	CLEANUP(json_node_clear) struct json_node root = { 0 };
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	TRY(file_read_all(fd, INT32_MAX, &text));
	yajl_handle parser = yajl_alloc(&(yajl_callbacks){ 0 }, NULL, NULL);
	clock_t start = clock();

	yajl_config(parser, yajl_dont_validate_strings, true);
	yajl_parse(parser, text.items, text.count);
	yajl_free(parser);
	clock_t middle = clock();

	TRY(json_tree_from_text(next_piece, &(struct reader){ { text.items, text.count } },
				&strings, &root));
	printf("%f %f\n", 1e3 * (double)(middle - start) / CLOCKS_PER_SEC,
	       1e3 * (double)(clock() - middle) / CLOCKS_PER_SEC);
	return NULL;
}

int main(int argc, char **argv)
{
	struct error *error =
		argc == 2 ? time_parsing(argv[1]) : error_usage("usage: %s FILE.json", argv[0]);

	return error ? error_report(error) : 0;
}
