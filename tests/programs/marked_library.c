/* A plugin, in C, whose markers are in a file that is mapped only later. */
#include <unistd.h>

#include "plumbline/marker.h"

void plugin_entry(void);

void plugin_entry(void)
{
	PLUMBLINE_SCOPE("Plugin", "from C");
	usleep(5000);
}
