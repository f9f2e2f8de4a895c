#include "daemon/notify.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

void notify_manager(const char *format, ...)
{
	const char *path = getenv("NOTIFY_SOCKET") ?: "";
	struct sockaddr_un address = { AF_UNIX };
	size_t length = strlen(path);
	va_list arguments;

	if (!length || length > sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, length);
	if (*path == '@') /* an abstract name */
		address.sun_path[0] = '\0';
	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	sendto(fd, text, strlen(text), MSG_DONTWAIT, (struct sockaddr *)&address,
	       offsetof(struct sockaddr_un, sun_path) + length);
}
