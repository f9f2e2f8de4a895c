#include "kernel/model_events.h"

#include <perfmon/pfmlib_perf_event.h>
#include <string.h>
#include <sys/param.h>

#include "base/late_library.h"

#define PFM_LIBRARY "libpfm.so.4"
#define pfm_get_os_event_encoding LATE_FUNCTION(PFM_LIBRARY, pfm_get_os_event_encoding)
#define pfm_initialize LATE_FUNCTION(PFM_LIBRARY, pfm_initialize)

struct error *model_event_find(const char *name, void *attributes, size_t size_bytes)
{
	struct perf_event_attr found = { .size = sizeof(found) };
	pfm_perf_encode_arg_t request = { .attr = &found, .size = sizeof(request) };
	CLEANUP(error_destroyp) struct error *absent = late_library_load(PFM_LIBRARY);

	if (absent)
		return error_usage(
			"it is none of perf's generic events, and those of the processor's "
			"model need libpfm4 (%s)",
			absent->message);
	if (pfm_initialize() != PFM_SUCCESS ||
	    pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) !=
		    PFM_SUCCESS)
		return error_usage("there is no event of that name");
	memcpy(attributes, &found, MIN(size_bytes, sizeof(found)));
	return NULL;
}
