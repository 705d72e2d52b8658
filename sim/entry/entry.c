#include "entry/entry.h"

#include <dlfcn.h>

int dp_enter_program(dp_main *main, int argc, char **argv, dp_main *init, void (*fini)(void),
                     void (*loader_fini)(void), void *stack_end)
{
    dp_start_main *start_main;
    *(void **)&start_main = dlsym(dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD), "__libc_start_main");
    return start_main(main, argc, argv, init, fini, loader_fini, stack_end);
}
