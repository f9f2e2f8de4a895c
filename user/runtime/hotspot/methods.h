/* Java methods by the address of HotSpot's `Method`, and whether they were there at a sample. */
#pragma once

#include "runtime/hotspot/jvm.h"

enum jvm_tier {
	TIER_INTERPRETER,
	TIER_C1,
	TIER_C2,
	TIER_NATIVE,
};

#define NO_BYTECODE UINT32_MAX

/* Forgets every method and place. */
void methods_clear(struct jvm *jvm);
/* Finds the JVM's count of unloaded classes, which -XX:-UsePerfData turns off. */
void methods_find_counter(struct jvm *jvm);
/* Looks at that count, and so also sees whether the process is still there. */
void methods_notice_unloading(struct jvm *jvm);

/* NULL if there is none. */
const struct method *method_at(struct jvm *jvm, uint64_t runtime_address);
/* False if another method may have had its address at the sample's time. */
bool method_is_certain(struct jvm *jvm, const struct method *method);

struct place *place_in_method(struct jvm *jvm, const struct method *method, uint32_t bytecode_index,
			      enum jvm_tier tier, uint16_t inline_depth);
struct place *place_of_stub(struct jvm *jvm, const char *name);
