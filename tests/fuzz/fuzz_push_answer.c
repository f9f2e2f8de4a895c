/* What a server answers to a push, in every protocol. */
#include "fuzz.h"

#include "export/exporter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (enum push_protocol protocol = PUSH_PYROSCOPE; protocol <= PUSH_OTLP; protocol++) {
		const struct exporter *exporter = exporter_of(protocol);
		struct bytes words = exporter->explanation((struct bytes){ data, size });

		if (words.size && (words.data < data || words.data + words.size > data + size))
			abort();
		if (exporter->check_success)
			error_destroy(exporter->check_success((struct bytes){ data, size }));
	}
	return 0;
}
