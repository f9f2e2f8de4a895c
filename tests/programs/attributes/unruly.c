/* Attributes that are too many, too long, unreadable or no text; then it sleeps under one. */
#define _GNU_SOURCE
#include <plumbline/marker.h>
#include <stdio.h>

#include "attributes/context.h"
#include "spin.h"

FRAME static void nest(int depth)
{
	char key[16];

	snprintf(key, sizeof(key), "level%d", depth);
	PLUMBLINE_ATTRIBUTE(key, "deep");
	if (depth < 20)
		nest(depth + 1);
	else
		spin(0.05);
}

FRAME static void misspell(void)
{
	static char endless[5000];

	memset(endless, 'x', sizeof(endless) - 1);
	PLUMBLINE_ATTRIBUTE("long", endless);
	PLUMBLINE_ATTRIBUTE("odd", "<script>\xff\x1b[2J;\n\"");
	spin(0.05);
}

FRAME static void dangle(void)
{
	char *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	PLUMBLINE_ATTRIBUTE("gone", page);
	munmap(page, 1);
	otel_thread_ctx_v1 = (const struct record *)page;
	spin(0.05);
	otel_thread_ctx_v1 = NULL;
}

FRAME static void invent_keys(void)
{
	for (int i = 0; i < 150; i++) {
		char key[16];

		snprintf(key, sizeof(key), "key%d", i);
		PLUMBLINE_ATTRIBUTE(key, "value");
		spin(0.002);
	}
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		PLUMBLINE_ATTRIBUTE("trace_id", argv[1]);
		publish_process();
		puts("asleep");
		fflush(stdout);
		pause();
	}
	spin(0.2);
	misspell();
	nest(1);
	dangle();
	invent_keys();
	return 0;
}
