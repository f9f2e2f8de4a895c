/* The field numbers of profiles.proto, common.proto and resource.proto, and the usual keys. */
#pragma once

#include "format/proto_reader.h"

enum {
	DATA_RESOURCE_PROFILES = 1,
	DATA_DICTIONARY = 2,

	DICTIONARY_MAPPING = 1,
	DICTIONARY_LOCATION = 2,
	DICTIONARY_FUNCTION = 3,
	DICTIONARY_LINK = 4,
	DICTIONARY_STRING = 5,
	DICTIONARY_ATTRIBUTE = 6,
	DICTIONARY_STACK = 7,

	RESOURCE_PROFILES_RESOURCE = 1,
	RESOURCE_PROFILES_SCOPE_PROFILES = 2,
	RESOURCE_ATTRIBUTE = 1,

	SCOPE_PROFILES_SCOPE = 1,
	SCOPE_PROFILES_PROFILE = 2,
	SCOPE_NAME = 1,
	SCOPE_VERSION = 2,

	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_TIME_UNIX_NANO = 3,
	PROFILE_DURATION_NANO = 4,
	PROFILE_PERIOD_TYPE = 5,
	PROFILE_PERIOD = 6,

	SAMPLE_STACK = 1,
	SAMPLE_ATTRIBUTES = 2,
	SAMPLE_LINK = 3,
	SAMPLE_VALUES = 4,
	SAMPLE_TIMESTAMPS = 5,

	LINK_TRACE_ID = 1,
	LINK_SPAN_ID = 2,

	MAPPING_START = 1,
	MAPPING_LIMIT = 2,
	MAPPING_FILE_OFFSET = 3,
	MAPPING_FILENAME = 4,
	MAPPING_ATTRIBUTES = 5,

	STACK_LOCATIONS = 1,

	LOCATION_MAPPING = 1,
	LOCATION_ADDRESS = 2,
	LOCATION_LINE = 3,
	LOCATION_ATTRIBUTES = 4,

	FUNCTION_NAME = 1,
	FUNCTION_FILENAME = 3,
	FUNCTION_START_LINE = 4,

	/* Of KeyValue, whose key is a text, and of KeyValueAndUnit, whose key is an index. */
	PAIR_KEY = 1,
	PAIR_VALUE = 2,
	PAIR_KEY_INDEX = 3, /* of KeyValue only */
	ANY_TEXT = 1,
	ANY_INTEGER = 3,
	ANY_TEXT_INDEX = 8,
};

enum {
	TRACE_ID_BYTES = 16,
	SPAN_ID_BYTES = 8,
};

#define KEY_PID "process.pid"
#define KEY_TID "thread.id"
#define KEY_BUILD_ID "process.executable.build_id.gnu"
#define KEY_FRAME_TYPE "profile.frame.type"
#define TYPE_OF_WAITS "off_cpu"

/* An attribute's key in the semantic conventions, and the way back. Other keys stay as they are. */
const char *otlp_key(const char *own_key);
const char *otlp_own_key(const char *key);
