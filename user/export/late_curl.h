/* libcurl, whose functions may be called after `late_library_load(CURL_LIBRARY)`. */
#pragma once

#include <curl/curl.h>

#include "base/late_library.h"

#undef curl_easy_getinfo
#undef curl_easy_setopt

#define CURL_LIBRARY "libcurl.so.4"
#define curl_easy_cleanup LATE_FUNCTION(CURL_LIBRARY, curl_easy_cleanup)
#define curl_easy_duphandle LATE_FUNCTION(CURL_LIBRARY, curl_easy_duphandle)
#define curl_easy_getinfo LATE_FUNCTION(CURL_LIBRARY, curl_easy_getinfo)
#define curl_easy_init LATE_FUNCTION(CURL_LIBRARY, curl_easy_init)
#define curl_easy_setopt LATE_FUNCTION(CURL_LIBRARY, curl_easy_setopt)
#define curl_easy_strerror LATE_FUNCTION(CURL_LIBRARY, curl_easy_strerror)
#define curl_free LATE_FUNCTION(CURL_LIBRARY, curl_free)
#define curl_multi_add_handle LATE_FUNCTION(CURL_LIBRARY, curl_multi_add_handle)
#define curl_multi_cleanup LATE_FUNCTION(CURL_LIBRARY, curl_multi_cleanup)
#define curl_multi_info_read LATE_FUNCTION(CURL_LIBRARY, curl_multi_info_read)
#define curl_multi_init LATE_FUNCTION(CURL_LIBRARY, curl_multi_init)
#define curl_multi_perform LATE_FUNCTION(CURL_LIBRARY, curl_multi_perform)
#define curl_multi_poll LATE_FUNCTION(CURL_LIBRARY, curl_multi_poll)
#define curl_multi_remove_handle LATE_FUNCTION(CURL_LIBRARY, curl_multi_remove_handle)
#define curl_multi_wakeup LATE_FUNCTION(CURL_LIBRARY, curl_multi_wakeup)
#define curl_slist_append LATE_FUNCTION(CURL_LIBRARY, curl_slist_append)
#define curl_slist_free_all LATE_FUNCTION(CURL_LIBRARY, curl_slist_free_all)
#define curl_url LATE_FUNCTION(CURL_LIBRARY, curl_url)
#define curl_url_cleanup LATE_FUNCTION(CURL_LIBRARY, curl_url_cleanup)
#define curl_url_get LATE_FUNCTION(CURL_LIBRARY, curl_url_get)
#define curl_url_set LATE_FUNCTION(CURL_LIBRARY, curl_url_set)
#define curl_url_strerror LATE_FUNCTION(CURL_LIBRARY, curl_url_strerror)
