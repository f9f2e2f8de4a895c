/* Fills in an object's arrays through libelf, which is not thread-safe and so is then closed. */
#pragma once

#include "object/object.h"

/* `object->file` is set. If those bytes can change meanwhile, `fd` is their file; else it is -1. */
struct error *contents_read(struct object *object, int fd);
/* Also after an error. */
void contents_free(struct object *object);
