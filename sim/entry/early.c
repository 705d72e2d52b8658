/* libdoppel.so is linked with -z initfirst, so this runs before every other library's constructors. */
#include "realm/loader/objects.h"
#include "runtime/launch/takeover.h"

#include <string.h>

/* libc has not started either, so getenv would find nothing. */
__attribute__((constructor)) static void prepare_to_simulate(int argc, char **argv, char **environment)
{
    (void)argc;
    (void)argv;
    static const char setting[] = DP_SIMULATE_VARIABLE "=";
    for (; environment && *environment; environment++) {
        if (strncmp(*environment, setting, sizeof setting - 1) == 0) {
            dp_objects_hold_constructors();
            return;
        }
    }
}
