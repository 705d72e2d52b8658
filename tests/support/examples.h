/* Other people's example programs, which are not ours to ship. A folder for each of Debian's packages. */
#pragma once

#include "support/harness.h"

#include <unistd.h>

#define EXAMPLES "\"$BUILD/tests/examples\""

static inline void require_examples(void)
{
    if (access(BUILD_DIR "/tests/examples/pvm-examples", F_OK) != 0)
        skip_because("Debian's example programs are missing; tests/fetch-examples fetches them");
}
