/* The program's real computation. With --compute measured a stopwatch turns it into simulated time. Otherwise
 * it is only sampled, a hundred times a second, to warn when much of it goes uncounted. */
#include "realm/sg/guest/internal.h"

#include "realm/sg/guest/record.h"

#include <signal.h>
#include <sys/time.h>
#include <time.h>

enum { SAMPLES_PER_SECOND = 100, MICROSECONDS = 1000000, NANOSECONDS = 1000000000 };

/* "Much" is at least this long in all, and for the mean rank this share of the simulated time. */
#define NOTABLE_SECONDS 0.2
#define NOTABLE_SHARE 0.1

struct dp_meter {
    double reference_speed;
    int64_t stretch_start;
    int64_t reading_time; /* of the stopwatch itself, which every stretch includes */
    struct dp_recorder *recorder;
    struct dp_replay *replay;

    const struct dp_object *mathematics; /* libm, whose time is the program's */
    volatile sig_atomic_t samples;
    double rank_seconds; /* simulated, over all guests */
};

static int64_t cpu_nanoseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (int64_t)time.tv_sec * NANOSECONDS + time.tv_nsec;
}

void dp_meter_restart(struct dp_guest *guest)
{
    guest->guests->meter->stretch_start = cpu_nanoseconds();
}

void dp_meter_charge(struct dp_guest *guest)
{
    if (!guest->guests->measures_compute)
        return;
    struct dp_process *self = guest->process;
    struct dp_meter *meter = guest->guests->meter;
    int64_t nanoseconds = cpu_nanoseconds() - meter->stretch_start - meter->reading_time;
    nanoseconds = nanoseconds > 0 ? nanoseconds : 0;
    struct dp_error error;
    if (meter->replay && !dp_replay_take(meter->replay, self->rank, &nanoseconds, &error))
        dp_abort(self, DP_EXIT_USAGE, "%s", error.text);
    if (meter->recorder)
        dp_recorder_add(meter->recorder, self->rank, nanoseconds);
    self->realm->compute(self, (double)nanoseconds / NANOSECONDS * meter->reference_speed);
    dp_meter_restart(guest);
}

static void on_call(struct dp_process *self)
{
    (void)self;
    dp_meter_charge(dp_running_guest);
}

static void on_return(struct dp_process *self)
{
    (void)self;
    dp_meter_restart(dp_running_guest);
}

void dp_meter_hook(struct dp_guest *guest)
{
    if (guest->guests->measures_compute) {
        guest->process->on_call = on_call;
        guest->process->on_return = on_return;
    }
}

void dp_meter_attach(struct dp_guest *guest)
{
    if (guest->guests->measures_compute)
        dp_meter_restart(guest);
}

void dp_meter_detach(struct dp_guest *guest)
{
    guest->guests->meter->rank_seconds += guest->process->realm->now(guest->process) - guest->clock.started;
}

static void take_sample(int number, siginfo_t *details, void *context)
{
    (void)number;
    (void)details;
    const mcontext_t *registers = &((const ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
    const uintptr_t instruction = (uintptr_t)registers->gregs[REG_RIP];
#else
    const uintptr_t instruction = registers->pc;
#endif
    if (!dp_running_guest)
        return;
    struct dp_meter *meter = dp_running_guest->guests->meter;
    if (dp_program_contains(dp_running_guest->program->imports.objects, instruction) ||
        (meter->mathematics && dp_object_contains(meter->mathematics, instruction)))
        meter->samples++;
}

static void sample_every(suseconds_t microseconds)
{
    const struct timeval period = {.tv_usec = microseconds};
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){period, period}, NULL);
}

static void start_sampling(struct dp_meter *meter, const struct dp_objects *objects)
{
    meter->mathematics = dp_objects_find(objects, "libm.so*");
    const struct sigaction action = {.sa_sigaction = take_sample,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigaction(SIGVTALRM, &action, NULL);
    sample_every(MICROSECONDS / SAMPLES_PER_SECOND);
}

static int64_t time_a_reading(void)
{
    enum { TRIALS = 100 };
    int64_t least = INT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        const int64_t start = cpu_nanoseconds(), taken = cpu_nanoseconds() - start;
        least = taken < least ? taken : least;
    }
    return least;
}

bool dp_meter_open(struct dp_guests *guests, const struct dp_simulation *simulation, struct dp_error *error)
{
    struct dp_meter *meter = guests->meter = DP_NEW(&guests->heap, struct dp_meter);
    meter->reference_speed = simulation->params->compute_reference_speed;
    guests->measures_compute = simulation->measures_compute || simulation->compute_replay;
    if (guests->measures_compute)
        meter->reading_time = time_a_reading();
    if (simulation->compute_replay)
        return (meter->replay = dp_replay_open(simulation->compute_replay, error));
    if (simulation->compute_record)
        return (meter->recorder = dp_recorder_open(simulation->compute_record, error));
    if (!guests->measures_compute)
        start_sampling(meter, dp_program_objects());
    return true;
}

void dp_meter_close(struct dp_guests *guests)
{
    struct dp_meter *meter = guests->meter;
    struct dp_error error;
    if (meter->recorder && !dp_recorder_close(meter->recorder, &error))
        dp_say("warning: %s", error.text);
    if (meter->replay && !dp_replay_close(meter->replay, &error))
        dp_say("warning: %s", error.text);

    /* It gives no figure, which would differ from run to run. */
    sample_every(0);
    const double uncounted = (double)meter->samples / SAMPLES_PER_SECOND;
    if (uncounted >= NOTABLE_SECONDS && uncounted > NOTABLE_SHARE * meter->rank_seconds)
        dp_say("warning: much real computation went uncounted and took no simulated time: "
               "use --compute measured, or declare it with doppel_compute()");
}
