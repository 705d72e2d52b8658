/* A seeded stream of parallel jobs, for a resource manager to serve. A job that loses a task starts again.
 *
 *     task_stream JOBS WIDEST SECONDS
 *
 * A job has 1 to WIDEST tasks and runs for up to twice SECONDS. Each has a submitter, which waits in the
 * manager's queue for it. The submitters and the workers are this program too. */
#include <doppel/process.h>
#include <math.h>
#include <pvm3.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { WORK_DONE, WORKER_ENDED, JOB_DONE };
enum { WIDEST_ALLOWED = 1024 };

/* Of the hosts' time, with WIDEST of them. */
static const double OFFERED_LOAD = 0.8;

static int work(double seconds)
{
    doppel_sleep(seconds);
    pvm_initsend(PvmDataDefault);
    return pvm_send(pvm_parent(), WORK_DONE);
}

static void kill_all(const int *workers, int count)
{
    for (int i = 0; i < count; i++)
        pvm_kill(workers[i]);
}

/* True if every worker finished. */
static bool attempt(char *program, int width, char *seconds)
{
    int workers[WIDEST_ALLOWED];
    const int started =
        pvm_spawn(program, (char *[]){"work", seconds, NULL}, PvmTaskDefault, seconds, width, workers);
    bool is_whole = started == width;
    if (!is_whole)
        kill_all(workers, started);
    pvm_notify(PvmTaskExit, WORKER_ENDED, started, workers);
    for (int i = 0; i < started; i++) {
        int worker;
        pvm_recv(-1, WORKER_ENDED);
        pvm_upkint(&worker, 1, 1);
        if (pvm_nrecv(worker, WORK_DONE) == 0 && is_whole) {
            is_whole = false;
            kill_all(workers, started);
        }
    }
    return is_whole;
}

static int submit(char *program, int width, char *seconds)
{
    const double arrival = doppel_time();
    int reruns = 0;
    while (!attempt(program, width, seconds))
        reruns++;
    const double turnaround = doppel_time() - arrival;
    pvm_initsend(PvmDataDefault);
    pvm_pkdouble(&turnaround, 1, 1);
    pvm_pkint(&reruns, 1, 1);
    return pvm_send(pvm_parent(), JOB_DONE);
}

static int stream(char *program, int jobs, int widest, double mean_seconds)
{
    const double mean_gap = mean_seconds * (widest + 1) / (2 * widest * OFFERED_LOAD);
    for (int job = 0; job < jobs; job++) {
        char width[32], seconds[32];
        snprintf(width, sizeof width, "%d", 1 + (int)doppel_random_below((uint64_t)widest));
        snprintf(seconds, sizeof seconds, "%g", 2 * mean_seconds * doppel_random());
        if (pvm_spawn(program, (char *[]){"submit", width, seconds, NULL}, PvmTaskHost, ".", 1, NULL) != 1)
            return EXIT_FAILURE;
        /* It waits in a receive, so that a submitter that is done can deliver its result and end. */
        const double gap = -mean_gap * log(1 - doppel_random());
        pvm_trecv(-1, WORK_DONE, &(struct timeval){(time_t)gap, (suseconds_t)(fmod(gap, 1) * 1e6)});
    }
    double total = 0;
    int all_reruns = 0;
    for (int job = 0; job < jobs; job++) {
        double turnaround;
        int reruns;
        pvm_recv(-1, JOB_DONE);
        pvm_upkdouble(&turnaround, 1, 1);
        pvm_upkint(&reruns, 1, 1);
        total += turnaround;
        all_reruns += reruns;
    }
    printf("%d jobs, %d reruns, mean turnaround %.6g s\n", jobs, all_reruns, total / jobs);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    pvm_setopt(PvmAutoErr, 2);
    if (argc == 3 && strcmp(argv[1], "work") == 0)
        return work(strtod(argv[2], NULL));
    const long width = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    if (width >= 1 && width <= WIDEST_ALLOWED) {
        if (strcmp(argv[1], "submit") == 0)
            return submit(argv[0], (int)width, argv[3]);
        const int jobs = (int)strtol(argv[1], NULL, 10);
        const double seconds = strtod(argv[3], NULL);
        if (jobs > 0 && seconds > 0)
            return stream(argv[0], jobs, (int)width, seconds);
    }
    fprintf(stderr, "usage: %s JOBS WIDEST SECONDS\n", argv[0]);
    return 2;
}
