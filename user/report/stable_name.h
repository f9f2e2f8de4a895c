/* Names that a function keeps from one build of a program to the next. */
#pragma once

#include <regex.h>

/* Prepares the pattern of what compilers and runtimes make up. Release it with regfree(). */
void stable_name_init(regex_t *made_up);
/* The name without clone suffixes, hashes and addresses. */
char *stable_function_name(const regex_t *made_up, const char *name);
/* The one name for all of a library's code that has no symbols, whatever its version. */
char *stable_unnamed_code_name(const char *library);
