/* What AddressSanitizer must be told. Its functions are there only in a program that was built with it. */
#include "realm/sg/guest/internal.h"

void __asan_register_globals(void *globals, size_t count) __attribute__((weak));

/* Every rank's constructors describe the same addresses, and a second description counts as a clash. */
static void register_globals_once(void *globals, size_t count)
{
    struct dp_map *registered = &dp_running_guest->guests->sanitized_globals;
    if (!dp_map_get(registered, (uintptr_t)globals)) {
        dp_map_put(registered, (uintptr_t)globals, globals);
        __asan_register_globals(globals, count);
    }
}

static void keep_globals_registered(void)
{
}

const struct dp_redirect dp_sanitizer_redirects[] = {
    DP_REDIRECT("__asan_register_globals", register_globals_once),
    DP_REDIRECT("__asan_unregister_globals", keep_globals_registered),
    {0},
};
