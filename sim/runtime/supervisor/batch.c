/* A fixed set of jobs, run to their ends. */
#include "runtime/supervisor/supervisor.h"

#include "base/os/files.h"
#include "runtime/launch/replay.h"

#include <unistd.h>

struct result {
    int status;
    bool has_report;
    struct dp_report report;
};

static void keep_result(void *client, int status, const struct dp_report *report)
{
    *(struct result *)client =
        (struct result){status, report != NULL, report ? *report : (struct dp_report){0}};
}

static struct result report_together(const struct result *results, size_t count, const char *path,
                                     struct dp_heap *heap)
{
    struct dp_report *reports = DP_NEW_ARRAY(heap, struct dp_report, count);
    for (size_t i = 0; i < count; i++) {
        if (!results[i].has_report)
            return (struct result){.status = DP_EXIT_USAGE};
        reports[i] = results[i].report;
    }
    const struct dp_report whole = dp_report_merge(reports, count, heap);
    struct dp_error error;
    if (!path || dp_report_write(&whole, path, &error))
        return (struct result){whole.exit_status, true, whole};
    dp_say("%s", error.text);
    return (struct result){DP_EXIT_USAGE, true, whole};
}

static struct dp_output_queue *open_output_queue(struct dp_heap *heap, int descriptor)
{
    struct dp_output_queue *output_queue = DP_NEW(heap, struct dp_output_queue);
    *output_queue = (struct dp_output_queue){.descriptor = descriptor, .waits = true, .held.heap = heap};
    return output_queue;
}

int dp_supervise(struct dp_machine *machine, const struct dp_options *jobs, size_t count)
{
    struct dp_heap *heap = jobs[0].heap;
    struct result *results = DP_NEW_ARRAY(heap, struct result, count);
    struct dp_options *own = DP_NEW_ARRAY(heap, struct dp_options, count);
    const char *directory = dp_directory_of(heap, dp_absolute_path(heap, NULL, "file"));
    struct dp_output_queue *output = open_output_queue(heap, STDOUT_FILENO);
    struct dp_output_queue *errors =
        dp_is_same_file(STDOUT_FILENO, STDERR_FILENO) ? output : open_output_queue(heap, STDERR_FILENO);
    struct dp_supervisor *supervisor = dp_supervisor_open(machine, false);
    for (size_t i = 0; i < count; i++) {
        own[i] = jobs[i];
        if (count > 1) {
            own[i].report = NULL;
            own[i].name = own[i].name ? own[i].name : dp_format(heap, "%zu", i + 1);
        }
        const struct dp_submission submission = {
            .options = &own[i],
            .surroundings = {.input = i == 0 ? STDIN_FILENO : -1, .output_queues = {NULL, output, errors}},
            .on_end = keep_result,
            .client = &results[i]};
        dp_supervisor_submit(supervisor, &submission);
    }
    dp_supervisor_run(supervisor);
    dp_supervisor_close(supervisor);
    const struct result whole =
        count == 1 ? results[0] : report_together(results, count, jobs[0].report, heap);
    const bool stands = !machine->can.model_time ||
                        dp_replay_conclude(machine, jobs, whole.has_report ? &whole.report : NULL, directory);
    return whole.status || stands ? whole.status : DP_EXIT_USAGE;
}
