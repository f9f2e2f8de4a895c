/* Names that a function keeps from one build of a program to the next. */
#pragma once

/* The name without what a compiler or runtime made up: clone suffixes, hashes and addresses. */
char *stable_function_name(const char *name);
/* The one name for all of a library's code that has no symbols, whatever its version. */
char *stable_unnamed_code_name(const char *library);
