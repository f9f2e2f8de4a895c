/* A temporary folder: `CLEANUP(folder_remove) char *path = folder_make();`. */
#pragma once

char *folder_make(void);
/* With all that is in it. */
void folder_remove(char **path);
