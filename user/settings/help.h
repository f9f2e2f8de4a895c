/* The examples with which each --help opens. The man page knows them by their `#` and `$`. */
#pragma once

#define HELP_EXAMPLES "\n\nExamples:"
#define HELP_EXAMPLE(purpose, command) "\n  # " purpose "\n  $ " command
