/* Compiled into every library that a program may link, to be found before libc's function of the
 * same name. */
#include "entry/entry.h"

dp_start_main __libc_start_main;

int __libc_start_main(dp_main *main, int argc, char **argv, dp_main *init, void (*fini)(void),
                      void (*loader_fini)(void), void *stack_end)
{
    return dp_enter_program(main, argc, argv, init, fini, loader_fini, stack_end);
}
