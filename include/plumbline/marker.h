/* SPDX-License-Identifier: MIT */
/*
 * Markers for Plumbline, from C and C++. There is nothing to link, and while nobody records, each
 * marker costs one test of a flag: its arguments are not even evaluated.
 *
 *	PLUMBLINE_MARK("Cache miss", key);	an instant
 *	PLUMBLINE_BEGIN("Request", url);	an interval, until this thread ends that name
 *	PLUMBLINE_END("Request");
 *	PLUMBLINE_SCOPE("Parse", NULL);		an interval, until the end of the block
 *
 * The text may be NULL. A name is cut after 63 bytes, and a text after 255. Defining
 * PLUMBLINE_NO_MARKERS removes them all, as does building for a processor that is not supported.
 *
 *	PLUMBLINE_ATTRIBUTE("tenant", name);	on this thread's samples, until the block ends
 *
 * An attribute is always evaluated, and costs a few stores. Its key and text are not copied.
 * They must last as long as the block, and the block must end on the thread that began it.
 *
 * Other tracers see the USDT probe plumbline:marker, with the arguments phase, name and text.
 */
#ifndef PLUMBLINE_MARKER_H
#define PLUMBLINE_MARKER_H

enum plumbline_phase {
	PLUMBLINE_PHASE_INSTANT,
	PLUMBLINE_PHASE_BEGIN,
	PLUMBLINE_PHASE_END
};

/* With the terminating NUL. */
enum {
	PLUMBLINE_NAME_BYTES = 64,
	PLUMBLINE_TEXT_BYTES = 256
};

#if defined(PLUMBLINE_NO_MARKERS) || !defined(__linux__) || !defined(__LP64__)
#elif defined(__x86_64__)
#define PLUMBLINE_ARGUMENTS_ "-4@%edi 8@%rsi 8@%rdx"
#elif defined(__aarch64__)
#define PLUMBLINE_ARGUMENTS_ "-4@x0 8@x1 8@x2"
#endif

#ifdef PLUMBLINE_ARGUMENTS_

/*
 * The probe is a function that does nothing, with its flag and its note in one section group. So a
 * program or library has a single probe to attach to, however many markers it has.
 */
__asm__(".ifndef plumbline_probe_\n"
	".pushsection .text.plumbline,\"axG\",%progbits,plumbline_probe_,comdat\n"
	".weak plumbline_probe_, plumbline_listeners_\n"
	".hidden plumbline_probe_, plumbline_listeners_\n"
	".type plumbline_probe_,%function\n"
	".balign 4\n"
	"plumbline_probe_: .cfi_startproc\n"
	"nop\n"
	"ret\n"
	".cfi_endproc\n"
	".size plumbline_probe_,.-plumbline_probe_\n"
	".section .probes,\"awG\",%progbits,plumbline_probe_,comdat\n"
	".balign 2\n"
	"plumbline_listeners_: .2byte 0\n"
	".section .note.stapsdt,\"G\",%note,plumbline_probe_,comdat\n"
	".balign 4\n"
	".4byte 8, 2f-1f, 3\n"
	".asciz \"stapsdt\"\n"
	"1: .8byte plumbline_probe_, 0, plumbline_listeners_\n"
	".asciz \"plumbline\", \"marker\", \"" PLUMBLINE_ARGUMENTS_ "\"\n"
	"2: .balign 4\n"
	".popsection\n"
	".endif\n");

#ifdef __cplusplus
extern "C" {
#endif
extern volatile unsigned short plumbline_listeners_ __attribute__((visibility("hidden")));
void plumbline_probe_(int phase, const char *name, const char *text)
	__attribute__((visibility("hidden")));
#ifdef __cplusplus
}
#endif

/* Whether anybody is recording, for when a text is costly to make. */
#define PLUMBLINE_ENABLED() __builtin_expect(plumbline_listeners_ != 0, 0)

#else

#define PLUMBLINE_ENABLED() 0
#define plumbline_probe_(phase, name, text) ((void)(phase), (void)(name), (void)(text))

#endif

/* The kernel reads only pages that are present, and a literal's may never have been touched. */
static __inline__ __attribute__((unused)) const char *plumbline_touch_(const char *text)
{
	const volatile char *bytes = text;
	int at = 0;

	while (bytes && at < PLUMBLINE_TEXT_BYTES && bytes[at])
		at++;
	return text;
}

/* The barrier keeps the caller's frame in the marker's stack, which a tail call would not. */
#define PLUMBLINE_EMIT_(phase, name, text)                                                       \
	do {                                                                                     \
		if (PLUMBLINE_ENABLED()) {                                                       \
			plumbline_probe_(phase, plumbline_touch_(name), plumbline_touch_(text)); \
			__asm__ __volatile__("");                                                \
		}                                                                                \
	} while (0)

#define PLUMBLINE_MARK(name, text) PLUMBLINE_EMIT_(PLUMBLINE_PHASE_INSTANT, name, text)
#define PLUMBLINE_BEGIN(name, text) PLUMBLINE_EMIT_(PLUMBLINE_PHASE_BEGIN, name, text)
#define PLUMBLINE_END(name) PLUMBLINE_EMIT_(PLUMBLINE_PHASE_END, name, "")

static __inline__ __attribute__((unused)) void plumbline_end_scope_(const char *const *name)
{
	PLUMBLINE_END(*name);
}

#define PLUMBLINE_JOIN_(a, b) a##b
#define PLUMBLINE_VARIABLE_(number) PLUMBLINE_JOIN_(plumbline_scope_, number)
#define PLUMBLINE_SCOPE_(variable, name, text)                                              \
	const char *const variable __attribute__((cleanup(plumbline_end_scope_))) = (name); \
	PLUMBLINE_BEGIN(variable, text)

/* The name is evaluated in any case, and must last until the block ends. An exception ends it too.
 */
#define PLUMBLINE_SCOPE(name, text) PLUMBLINE_SCOPE_(PLUMBLINE_VARIABLE_(__COUNTER__), name, text)

#ifdef PLUMBLINE_ARGUMENTS_

/* A thread's attributes are a list through its stack, which Plumbline reads with each sample. */
struct plumbline_attribute_ {
	const struct plumbline_attribute_ *outer;
	const char *key, *text;
	const struct plumbline_attribute_ *self;
};

struct plumbline_attributes_ {
	unsigned long tag; /* by which it is found, even in a stripped file */
	const struct plumbline_attribute_ *innermost;
};

#ifdef __cplusplus
extern "C" {
#endif
extern __thread struct plumbline_attributes_ plumbline_attributes_v1_
	__attribute__((visibility("default")));
#ifdef __cplusplus
}
#endif

/* The variable is defined here, so that only a program that sets attributes has it. */
static __inline__ __attribute__((unused, always_inline)) void
plumbline_enter_(struct plumbline_attribute_ *attribute, const char *key, const char *text)
{
	__asm__(".ifndef plumbline_attributes_v1_\n"
		".pushsection .tdata.plumbline,\"awTG\",%progbits,plumbline_attributes_v1_,comdat\n"
		".weak plumbline_attributes_v1_\n"
		".type plumbline_attributes_v1_,%tls_object\n"
		".size plumbline_attributes_v1_,16\n"
		".balign 16\n"
		"plumbline_attributes_v1_: .8byte 0x31747461626d6c70, 0\n"
		".popsection\n"
		".endif\n");
	/* As with markers, the pages of literals must be present. */
	__asm__ __volatile__(""
			     :
			     : "r"(*(const volatile char *)key),
			       "r"(text ? *(const volatile char *)text : 0));
	attribute->outer = plumbline_attributes_v1_.innermost;
	attribute->key = key;
	attribute->text = text;
	attribute->self = attribute;
	__asm__ __volatile__("" : : "r"(attribute) : "memory");
#ifndef __clang_analyzer__ /* it does not follow the cleanup, and would see a dangling pointer */
	plumbline_attributes_v1_.innermost = attribute;
#endif
	__asm__ __volatile__("" : : : "memory");
}

static __inline__ __attribute__((unused, always_inline)) void
plumbline_leave_(const struct plumbline_attribute_ *attribute)
{
	__asm__ __volatile__("" : : : "memory");
	plumbline_attributes_v1_.innermost = attribute->outer;
	__asm__ __volatile__("" : : : "memory");
}

#define PLUMBLINE_ATTRIBUTE_(variable, key, text)                                        \
	struct plumbline_attribute_ variable __attribute__((cleanup(plumbline_leave_))); \
	plumbline_enter_(&(variable), key, text)

#else

#define PLUMBLINE_ATTRIBUTE_(variable, key, text) ((void)(key), (void)(text))

#endif

/* An inner one hides an outer one of the same key, and with a NULL text leaves none. */
#define PLUMBLINE_ATTRIBUTE(key, text) \
	PLUMBLINE_ATTRIBUTE_(PLUMBLINE_VARIABLE_(__COUNTER__), key, text)

#endif
