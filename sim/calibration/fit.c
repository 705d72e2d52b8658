/* The probe runs live, and then on the model, whose figures move until the two agree. So the fit needs no
 * formula for what the protocols and the checkpoint levels do with a figure. */
#include "calibration/fit.h"

#include "base/text/units.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MESSAGE_ROUNDS = 8, /* of moving a path's curves */
    SMALL = 4096,       /* a checkpoint whose time is all latency */
    LARGE = 4 << 20,    /* and one whose time is mostly bandwidth */
    PATH_COUNT = 2,
    FIRST_GUESS_FACTOR = 100, /* times a figure's least value */
};

/* Each is fitted to one line of the probe, after those that the line also depends on. */
static const struct step {
    enum dp_figure figure;
    int kind, bytes;
    const char *line, *title;
    double least; /* that the figure may become */
} steps[] = {
    {DP_START, DP_PROBE_NOTHING, 0, "makespan", "start and end", 1e-6},
    {DP_COLLECTIVE, DP_PROBE_OVERHEADS, sizeof(double), "reduce", "collective on one rank", 1e-9},
    {DP_OVERSLEEP, DP_PROBE_OVERHEADS, 0, "nap", "sleep for 100 us", 1e-8},
    {DP_LOCAL_LATENCY, DP_PROBE_SCRATCH, SMALL, "checkpoint", "checkpoint to scratch", 1e-8},
    {DP_LOCAL_WRITE, DP_PROBE_SCRATCH, LARGE, "checkpoint", "checkpoint to scratch", 1e-12},
    {DP_LOCAL_READ, DP_PROBE_SCRATCH, LARGE, "restore", "restore from scratch", 1e-12},
    {DP_CODING, DP_PROBE_XOR, LARGE, "checkpoint", "checkpoint with XOR", 1e-12},
    {DP_SHARED_LATENCY, DP_PROBE_PERSISTENT, SMALL, "checkpoint", "checkpoint to persistent", 1e-8},
    {DP_SHARED_WRITE, DP_PROBE_PERSISTENT, LARGE, "checkpoint", "checkpoint to persistent", 1e-12},
};

static const struct path {
    const char *title;
    int nodes;
    enum dp_curve_name overhead, transit;
} paths[PATH_COUNT] = {{"shared memory", 1, DP_SHM_OVERHEAD, DP_SHM_TRANSIT},
                       {"TCP", 2, DP_NET_OVERHEAD, DP_NET_TRANSIT}};

/* What several live runs of one task printed. */
struct sample {
    const char *runs[DP_MOST_LIVE_RUNS];
};

struct fitter {
    struct dp_model *model;
    const struct dp_probe *probe;
    struct sample messages[PATH_COUNT], figures[DP_COUNT_OF(steps)], processor;
    double *errors;
    size_t error_count;
};

/* A mean, as a long run's time is. Of five runs or more, the slowest and the fastest are left out. */
static double measured(const struct sample *sample, const char *line, int bytes)
{
    double seconds[DP_MOST_LIVE_RUNS];
    size_t count = 0;
    for (; count < DP_MOST_LIVE_RUNS && sample->runs[count]; count++)
        seconds[count] = dp_probe_figure(sample->runs[count], line, bytes);
    gsl_sort(seconds, 1, count);
    const size_t trimmed = count >= 5;
    return gsl_stats_mean(seconds + trimmed, 1, count - 2 * trimmed);
}

static struct dp_probe_task task_of_path(const struct path *path)
{
    return (struct dp_probe_task){2, path->nodes, DP_PROBE_MESSAGES, 0};
}

static struct dp_probe_task task_of_step(const struct dp_model *model, const struct step *step)
{
    const int ranks = model->nodes > 2 ? model->nodes : 2;
    return (struct dp_probe_task){ranks, step->kind == DP_PROBE_XOR ? ranks : model->nodes, step->kind,
                                  step->bytes};
}

/* The tasks take turns, since a shared machine's speed drifts. */
static bool measure(struct fitter *fitter, int live_runs)
{
    const struct dp_probe *probe = fitter->probe;
    for (int run = 0; run < live_runs; run++) {
        for (size_t i = 0; i < PATH_COUNT; i++)
            if (!(fitter->messages[i].runs[run] = dp_probe_run(probe, task_of_path(&paths[i]), NULL)))
                return false;
        for (size_t i = 0; i < DP_COUNT_OF(steps); i++)
            if (!(fitter->figures[i].runs[run] =
                      dp_probe_run(probe, task_of_step(fitter->model, &steps[i]), NULL)))
                return false;
        const struct dp_probe_task alone = {1, 1, DP_PROBE_PROCESSOR, 0};
        if (!(fitter->processor.runs[run] = dp_probe_run(probe, alone, NULL)))
            return false;
    }
    return true;
}

/* Where the processors are the limit, a swapped message takes two overheads. A bounced one takes a transit
 * and one overhead, so the transit is moved to leave that sum right. */
static bool fit_path(struct fitter *fitter, const struct path *path, const struct sample *live)
{
    double *overheads = fitter->model->curves[path->overhead],
           *transits = fitter->model->curves[path->transit];
    for (int round = 0; round < MESSAGE_ROUNDS; round++) {
        const char *predicted = dp_probe_run(fitter->probe, task_of_path(path), fitter->model);
        if (!predicted)
            return false;
        /* Larger messages' handshakes are small frames, so those settle first. */
        for (int i = 0; i < (round < MESSAGE_ROUNDS / 2 ? 1 : DP_SIZE_COUNT); i++) {
            const int bytes = dp_message_sizes[i];
            const double swap_gap = measured(live, "swap", bytes) - dp_probe_figure(predicted, "swap", bytes);
            const double bounce_gap =
                measured(live, "bounce", bytes) - dp_probe_figure(predicted, "bounce", bytes);
            const double before = overheads[i];
            overheads[i] = fmax(0, before + swap_gap / 2);
            transits[i] = fmax(0, transits[i] + bounce_gap - (overheads[i] - before));
        }
    }
    return true;
}

static bool predict(const struct fitter *fitter, const struct step *step, double *seconds)
{
    const char *lines = dp_probe_run(fitter->probe, task_of_step(fitter->model, step), fitter->model);
    *seconds = lines ? dp_probe_figure(lines, step->line, step->bytes) : 0;
    return lines != NULL;
}

/* The prediction is linear in the figure, so two of them give the value that meets the measurement. */
static bool fit_figure(struct fitter *fitter, const struct step *step, const struct sample *live)
{
    double *figure = &fitter->model->figures[step->figure], at_once, at_twice;
    const double start = *figure;
    if (!predict(fitter, step, &at_once))
        return false;
    *figure = 2 * start;
    if (!predict(fitter, step, &at_twice))
        return false;
    const double gap = measured(live, step->line, step->bytes) - at_once;
    *figure = at_twice > at_once ? fmax(step->least, start + start * gap / (at_twice - at_once)) : start;
    return true;
}

static void print_row(struct fitter *fitter, const char *title, int bytes, double live, double predicted)
{
    const double error = predicted / live - 1;
    DP_APPEND(fitter->probe->heap, fitter->errors, fitter->error_count, fabs(error));
    printf("%-26s %10s %11s %11s %+6.1f%%\n", title, bytes ? dp_size_label(bytes).text : "",
           dp_time_label(live).text, dp_time_label(predicted).text, 100 * error);
}

static bool print_errors(struct fitter *fitter)
{
    static const char *const patterns[] = {"bounce", "swap"};
    printf("%-26s %10s %11s %11s %7s\n", "", "size", "measured", "predicted", "error");
    for (size_t p = 0; p < PATH_COUNT; p++) {
        const char *predicted = dp_probe_run(fitter->probe, task_of_path(&paths[p]), fitter->model);
        if (!predicted)
            return false;
        for (const char *const *pattern = patterns; pattern < patterns + DP_COUNT_OF(patterns); pattern++)
            for (const int *bytes = dp_message_sizes; bytes < dp_message_sizes + DP_SIZE_COUNT; bytes++)
                print_row(fitter, dp_format(fitter->probe->heap, "%s, %s", paths[p].title, *pattern), *bytes,
                          measured(&fitter->messages[p], *pattern, *bytes),
                          dp_probe_figure(predicted, *pattern, *bytes));
    }
    for (size_t i = 0; i < DP_COUNT_OF(steps); i++) {
        double predicted;
        if (!predict(fitter, &steps[i], &predicted))
            return false;
        print_row(fitter, steps[i].title, steps[i].bytes,
                  measured(&fitter->figures[i], steps[i].line, steps[i].bytes), predicted);
    }
    gsl_sort(fitter->errors, 1, fitter->error_count);
    const double typical = fitter->errors[fitter->error_count / 2];
    printf("\nA core does %s a second. The error left is %.1f%% at the median, and %.1f%% at worst.\n",
           dp_scaled_label(1 / fitter->model->figures[DP_FLOP], "flop").text, 100 * typical,
           100 * fitter->errors[fitter->error_count - 1]);
    return true;
}

bool dp_fit(struct dp_model *model, const struct dp_probe *probe, int live_runs)
{
    struct fitter fitter = {.model = model, .probe = probe};
    if (!measure(&fitter, live_runs))
        return false;
    for (size_t i = 0; i < DP_COUNT_OF(steps); i++)
        model->figures[steps[i].figure] = FIRST_GUESS_FACTOR * steps[i].least;
    model->figures[DP_FLOP] = measured(&fitter.processor, "flop", 0);
    for (int i = 0; i < DP_SIZE_COUNT; i++)
        model->curves[DP_COPY][i] = measured(&fitter.messages[0], "copy", dp_message_sizes[i]);
    for (size_t i = 0; i < PATH_COUNT; i++)
        if (!fit_path(&fitter, &paths[i], &fitter.messages[i]))
            return false;
    for (size_t i = 0; i < DP_COUNT_OF(steps); i++)
        if (!fit_figure(&fitter, &steps[i], &fitter.figures[i]))
            return false;
    return print_errors(&fitter);
}
