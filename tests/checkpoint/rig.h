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

/* The options of a run that, in either realm, sees what live runs have stored. */
static inline const char *resuming(void **state)
{
    return is_simulated(state) ? SIMULATED " --resume" : realm(state);
}

/* Runs the script with a node for each rank, unless `options` say otherwise. */
static inline struct result try_script(const char *options, int ranks, const char *steps)
{
    return run("doppel run -n %d %s %s " SCRIPT " %s", ranks,
               strstr(options, "--nodes") ? "" : text("--nodes %d", ranks), options, steps);
}

/* The same, to a good end. */
static inline struct result script(const char *options, int ranks, const char *steps)
{
    const struct result result = try_script(options, ranks, steps);
    assert_status(result, 0);
    return result;
}

/* The job was stopped with status 2 before its program came to an end, and `cause` was named. */
#define assert_stopped(outcome, cause)           \
    do {                                         \
        const struct result stopped = (outcome); \
        assert_status(stopped, 2);               \
        assert_lacks(stopped.out, "ok\n");       \
        assert_contains(stopped.err, cause);     \
    } while (0)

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

/* The name and contents of every file in the checkpoint directories. */
static inline const char *stored_files(void)
{
    return shell("find . -mindepth 2 -type f ! -name '*.draft' -exec cksum {} + | sort");
}

static inline void copy_fixture(const char *name)
{
    shell(text("cp -r \"$FIXTURES\"/checkpoint/%s/* . && chmod -R u+w .", name));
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
