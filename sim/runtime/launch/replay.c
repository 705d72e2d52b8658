#include "runtime/launch/replay.h"

#include "base/os/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RECORD_SUFFIX ".record"

const char *dp_replay_invocation(const struct dp_options *job)
{
    enum { LONGEST = 1 << 16 };
    const char *invocation = dp_format(
        job->heap, "%s%s", dp_settings_for_shell(job->heap, job->settings, "compute compute-record"),
        dp_words_for_shell(job->heap, job->command));
    return strlen(invocation) < LONGEST ? invocation : NULL;
}

static void tell_how_to_repeat(const struct dp_options *job, const char *record)
{
    if (getenv(DP_DIAGNOSTICS_VARIABLE)) /* a study moves the record, and has its own command for it */
        return;
    /* Not dp_say, whose lines are short. */
    dprintf(STDERR_FILENO,
            DP_SAY_PREFIX "notice: to repeat this run exactly: doppel run --compute-replay %s%s\n",
            dp_quote_word(job->heap, record), job->invocation ? job->invocation : " ...");
}

/* In `directory`, or among the temporary files if that is not ours to write in. */
static int create_record(struct dp_heap *heap, const char *directory, char **path)
{
    *path = access(directory, W_OK) == 0
                ? dp_format(heap, "%s/compute-XXXXXX" RECORD_SUFFIX, directory)
                : dp_format(heap, "%s-XXXXXX" RECORD_SUFFIX, dp_temporary_path(heap));
    return mkstemps(*path, strlen(RECORD_SUFFIX));
}

/* The user named no file, so the run's own status stands even if this fails. */
static void keep_record(struct dp_machine *machine, const struct dp_options *job, const char *directory)
{
    char *path;
    struct dp_error error;
    const int file = create_record(job->heap, directory, &path);
    if (file >= 0 ? machine->ops->end_compute(machine, file, &error)
                  : DP_FAIL(&error, "%s", strerror(errno))) {
        tell_how_to_repeat(job, path);
    } else {
        dp_warn("cannot keep this run's record as %s: %s; --compute-record names a file", path, error.text);
        unlink(path);
    }
    close(file);
}

bool dp_replay_conclude(struct dp_machine *machine, const struct dp_options *job,
                        const struct dp_report *report, const char *directory)
{
    const bool is_notable = report && report->compute_mode == DP_COMPUTE_MEASURED &&
                            (report->outcome != DP_OUTCOME_COMPLETED || report->fault_count > 0);
    if (is_notable && !job->compute_record) {
        keep_record(machine, job, directory);
        return true;
    }
    struct dp_error error;
    if (!machine->ops->end_compute(machine, -1, &error) && report) {
        dp_say("%s", error.text);
        return false;
    }
    if (is_notable)
        tell_how_to_repeat(job, job->compute_record);
    return true;
}
