/* Saying whose each process is: its service, unit, container and pod. */
#pragma once

#include "collect/state.h"

void owners_init(struct collector *collector);
void owners_deinit(struct collector *collector);

/* A process has been seen in this cgroup, so its container's names are sought. */
void owners_note_cgroup(struct collector *collector, const char *cgroup, bool is_our_own);
/* Seeks missing names again, as the kubelet writes them after a container has started. */
void owners_poll(struct collector *collector);

/* The service that its row will have, before any rule; for the caller to free. */
char *owners_service(const struct collector *collector, const struct process *process);
/* The attributes that a process has by itself. */
uint32_t owners_own_attributes(struct profile *profile, const struct process *process);
/* Adds the rest to every row, so that brief processes get the names that were found after them. */
void owners_close_chunk(struct collector *collector);
