/* Following the language runtimes in each image: see runtime/runtime.h. */
#pragma once

#include "collect/images.h"

void runtimes_deinit(struct collector *collector);

void runtimes_begin(struct collector *collector, struct image *image,
		    const struct task_event *event);
void runtimes_inherit(struct collector *collector, struct image *image, const struct image *parent);
void runtimes_map(struct collector *collector, struct image *image,
		  const struct code_region *region, const struct mapping *mapping,
		  const struct mapper *mapper);
void runtimes_end(struct collector *collector, struct image *image);
void runtimes_close_chunk(struct collector *collector);
void attached_runtime_unref(struct attached_runtime *attached); /* accepts NULL */

/* For an event of a runtime's own. */
void runtimes_handle(struct collector *collector, const struct event *event, size_t size_bytes);
/* The `module` of the nodes for an image's generated code. */
uint32_t runtimes_generator(struct collector *collector, struct image *image,
			    const struct event *event);
