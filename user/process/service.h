/*
 * What a process's owner would call it, as far as its cgroup and its command line tell. Results are
 * for the caller to free, and are NULL where there is no answer.
 */
#pragma once

/* The systemd service or scope that a cgroup belongs to, such as "nginx.service". */
char *service_unit(const char *cgroup);
/* The service that a unit runs. Scopes, users' managers and desktop applications run none. */
char *service_of_unit(const char *unit);
/* The container's name; but for one such as "app", that of the workload that made the pod. */
char *service_of_pod(const char *pod, const char *container);
/*
 * The script, module, jar or main class that an interpreter runs, or else the program. The command
 * line is describe_arguments()'s, or NULL.
 */
char *service_of_command(const char *process_name, const char *command_line);
