/* What the checkpoint suites share. */
#pragma once

#include "support/harness.h"

#include <stdlib.h>
#include <string.h>

/* Its steps are described in programs/checkpoint_script.c. */
#define SCRIPT "\"$PROGRAMS/checkpoint_script\" app.cfg"
#define SURVIVOR "\"$SHIPPED/survivor\" app.cfg"

#define SYNC "mode = sync\n"
#define ASYNC "mode = async\n"
#define PERSISTENT "persistent = persistent\n"
#define CHECKSUMS "meta = meta\nchksum = true\n"
#define NO_REDUNDANCY "redundancy = none\n"

static inline void configure(const char *settings)
{
    write_file("app.cfg", text("scratch = scratch\n%s", settings));
}

/* Runs the script to a good end, with a node for each rank unless `options` say otherwise. */
static inline struct result script(const char *options, int ranks, const char *steps)
{
    const struct result result =
        run("doppel run -n %d %s %s " SCRIPT " %s", ranks,
            strstr(options, "--nodes") ? "" : text("--nodes %d", ranks), options, steps);
    assert_status(result, 0);
    return result;
}

/* Leaves real files, which a later run in either realm reads. */
static inline void prepare(int ranks, const char *steps)
{
    assert_lacks(script(LIVE_SHM, ranks, steps).out, "failed");
}

static inline const char *shell(const char *command)
{
    const struct result result = run("%s", command);
    assert_status(result, 0);
    return result.out;
}

/* Changes the file's last byte. */
static inline void damage(const char *pattern)
{
    shell(text("f=$(echo %s); n=$(($(wc -c <$f) - 1)); "
               "tail -c 1 $f | LC_ALL=C tr '\\0-\\377' '\\1-\\377\\0' >byte && "
               "dd if=byte of=$f bs=1 seek=$n conv=notrunc",
               pattern));
}

/* The versions of which rank 0 has a data file in the directory, such as "2 3 ". */
static inline const char *versions_in(const char *directory)
{
    return shell(
        text("ls %s | sed -n 's/^app-0-\\(.*\\)\\.dat.*/\\1/p' | sort -n | tr '\\n' ' '", directory));
}
