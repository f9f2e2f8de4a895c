/* A session's rules, which add, rename and drop attributes. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Each list holds what the user wrote. The three actions are taken in this order. */
struct attribute_rule {
	struct string_vec where;  /* KEY=GLOB, as for --where; none means everywhere */
	struct string_vec set;	  /* KEY=TEXT, in which {KEY} stands for an attribute's value */
	struct string_vec rename; /* OLD=NEW */
	struct string_vec drop;	  /* globs of keys */
};

struct rule_vec VEC_OF(struct attribute_rule);

void rules_free(struct rule_vec *rules);
struct error *rule_check(const struct attribute_rule *rule);
/* On one line, for the caller to free. */
char *rule_spell(const struct attribute_rule *rule);
/* Takes checked rules. Each sees what earlier ones did, and what is dropped leaves no trace. */
void rules_apply(struct profile *profile, const struct rule_vec *rules);
