/* What AddressSanitizer must be told. Its functions are there only in a program that was built with it. */
#include "realm/sg/rank/internal.h"

#include <dlfcn.h>

void __asan_register_globals(void *globals, size_t count) __attribute__((weak));
void __asan_unpoison_memory_region(const volatile void *start, size_t size) __attribute__((weak));

/* SimGrid's exceptions must not go through the sanitizer's `throw`: they start on stacks that it has not been
 * told of. In a C program none may, since it looks for the C++ runtime only as the process starts. */
__attribute__((constructor)) static void throw_past_sanitizer(void)
{
    if (!__asan_register_globals)
        return;
    struct dp_redirect redirects[] = {DP_REDIRECT_BOTH("__cxa_throw", NULL), {0}};
    *(void **)&redirects[0].wrapper = dlsym(RTLD_NEXT, "__cxa_throw");

    struct dp_heap heap;
    dp_heap_init(&heap);
    const struct dp_objects loaded = dp_loaded_objects();
    const struct dp_object *simgrid = dp_objects_find(&loaded, "libsimgrid*");
    struct dp_objects throwers = loaded;
    if (simgrid && dp_objects_find(dp_program_objects(), "libstdc++.so*"))
        throwers = (struct dp_objects){.items = loaded.items + (simgrid - loaded.items), .count = 1};
    const struct dp_imports imports = dp_imports_list(&throwers, &heap);
    struct dp_error error;
    if (!dp_imports_redirect(&imports, redirects, &error))
        dp_warn("%s", error.text);
    dp_free(loaded.items);
    dp_heap_release(&heap);
}

void dp_sanitizer_forget_frames(void)
{
    enum { DEPTH_USED_AFTERWARDS = 32 * 1024 };
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region((char *)__builtin_frame_address(0) - DEPTH_USED_AFTERWARDS,
                                      DEPTH_USED_AFTERWARDS);
}

/* Every rank's constructors describe the same addresses, and a second description counts as a clash. */
static void register_globals_once(void *globals, size_t count)
{
    struct dp_map *registered = &dp_running_sim_rank->sim_ranks->sanitized_globals;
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
