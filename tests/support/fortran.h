#pragma once

#include "support/harness.h"

#include <unistd.h>

/* Skips the test in a build that found no Fortran compiler. */
static inline void require_fortran(void)
{
    if (access(BUILD_DIR "/lib/doppel/fortran", F_OK) != 0)
        skip_because("this build has no Fortran");
}
