/*
 * The invoking user: under sudo the one who ran it, otherwise ourselves. What we read or write at
 * somebody else's word is accessed with that user's rights, not with root's.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct user {
	uid_t uid;
	gid_t gid;
};

struct user invoking_user(void);

/* The calling thread's earlier file identity. */
struct user_scope {
	struct user previous;
	gid_t *groups;
	int group_count;
	uint64_t capabilities;
};

/*
 * Until the scope ends, this thread opens and creates files as `user`, and uses no capability
 * unless that is root:
 *
 *	AS_USER(invoking_user());
 */
#define AS_USER(user)           \
	CLEANUP(user_scope_end) \
	__attribute__((unused)) struct user_scope user_scope_ = user_scope_begin(user)
struct user_scope user_scope_begin(struct user user);
void user_scope_end(struct user_scope *scope);

/* Becomes the invoking user for good: with that user's groups and home, and no capabilities. */
struct error *become_invoking_user(void);
