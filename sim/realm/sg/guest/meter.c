/* The program's real computation, in stretches between its calls. Where it is measured, a stopwatch turns it
 * into simulated time. Otherwise it is only sampled, a hundred times a second, to tell when much of it goes
 * uncounted. */
#include "realm/sg/guest/internal.h"

#include "realm/sg/guest/record.h"

#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

enum { SAMPLES_PER_SECOND = 100, MICROSECONDS = 1000000, NANOSECONDS = 1000000000 };

/* "Much" is at least this long in all, and for the mean rank this share of the simulated time. */
#define NOTABLE_SECONDS 0.2
#define NOTABLE_SHARE 0.1

struct dp_meter {
    enum dp_compute_mode wanted;
    bool has_measured, has_declared, is_sampling;
    double reference_speed;
    int64_t stretch_start;
    int64_t reading_time; /* of the stopwatch itself, which every stretch includes */
    struct dp_recorder *recorder;
    struct dp_replay *replay;

    volatile sig_atomic_t samples;
    double rank_seconds; /* simulated, over all guests */
};

static int64_t cpu_nanoseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (int64_t)time.tv_sec * NANOSECONDS + time.tv_nsec;
}

void dp_meter_resume(struct dp_guest *guest)
{
    if (guest->meter.is_measured)
        guest->guests->meter->stretch_start = cpu_nanoseconds();
}

static void add_lap(struct dp_guest *guest)
{
    const struct dp_meter *meter = guest->guests->meter;
    const int64_t lap =
        guest->meter.is_measured ? cpu_nanoseconds() - meter->stretch_start - meter->reading_time : 0;
    guest->meter.elapsed += lap > 0 ? lap : 0;
}

void dp_meter_suspend(struct dp_guest *guest)
{
    if (!guest->meter.is_in_call)
        add_lap(guest);
}

void dp_meter_restart(struct dp_guest *guest)
{
    guest->meter.elapsed = 0;
    dp_meter_resume(guest);
}

static void pass(struct dp_guest *guest, struct dp_charge charge)
{
    struct dp_process *self = guest->process;
    const struct dp_meter *meter = guest->guests->meter;
    if (meter->recorder)
        dp_recorder_add(meter->recorder, self->rank, charge);
    if (charge.nanoseconds > 0)
        self->realm->compute(self, (double)charge.nanoseconds / NANOSECONDS * meter->reference_speed);
}

static void replay_stretch(struct dp_guest *guest)
{
    struct dp_charge charge;
    do {
        struct dp_error error;
        if (!dp_replay_take(guest->guests->meter->replay, guest->process->rank, &charge, &error))
            dp_abort(guest->process, DP_EXIT_USAGE, "%s", error.text);
        pass(guest, charge);
    } while (charge.is_continued);
}

void dp_meter_charge(struct dp_guest *guest)
{
    add_lap(guest);
    if (guest->guests->meter->replay)
        replay_stretch(guest);
    else
        pass(guest, (struct dp_charge){.nanoseconds = guest->meter.elapsed});
    dp_meter_restart(guest);
}

static void on_call(struct dp_process *self)
{
    struct dp_guest *guest = dp_running_guest;
    struct dp_meter *meter = guest->guests->meter;
    guest->meter.is_in_call = true;
    dp_meter_charge(guest);
    if (meter->is_sampling && !meter->has_declared)
        meter->has_declared = self->call && strcmp(self->call, "doppel_compute") == 0;
}

static void on_return(struct dp_process *self)
{
    (void)self;
    dp_running_guest->meter.is_in_call = false;
    dp_meter_restart(dp_running_guest);
}

static void take_sample(int number)
{
    (void)number;
    const struct dp_guest *guest = dp_running_guest;
    if (guest && !guest->meter.is_in_call && !guest->meter.is_measured)
        guest->guests->meter->samples++;
}

static void sample_every(suseconds_t microseconds)
{
    const struct timeval period = {.tv_usec = microseconds};
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){period, period}, NULL);
}

static void start_sampling(struct dp_meter *meter)
{
    const struct sigaction action = {.sa_handler = take_sample, .sa_flags = SA_ONSTACK | SA_RESTART};
    sigaction(SIGVTALRM, &action, NULL);
    sample_every(MICROSECONDS / SAMPLES_PER_SECOND);
    meter->is_sampling = true;
}

void dp_meter_hook(struct dp_guest *guest)
{
    struct dp_meter *meter = guest->guests->meter;
    guest->meter.is_measured = meter->wanted == DP_COMPUTE_MEASURED ||
                               (meter->wanted == DP_COMPUTE_AUTO && !guest->program->declares_compute);
    meter->has_measured |= guest->meter.is_measured;
    if (!guest->meter.is_measured && !meter->replay && !meter->is_sampling)
        start_sampling(meter);
    guest->process->on_call = on_call;
    guest->process->on_return = on_return;
}

void dp_meter_detach(struct dp_guest *guest)
{
    guest->guests->meter->rank_seconds += guest->process->realm->now(guest->process) - guest->clock.started;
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
    meter->wanted = simulation->compute_replay ? DP_COMPUTE_REPLAYED : simulation->compute;
    if (meter->wanted == DP_COMPUTE_DECLARED)
        return true;
    if (meter->wanted == DP_COMPUTE_REPLAYED)
        return (meter->replay = dp_replay_open(simulation->compute_replay, error));
    meter->reading_time = time_a_reading();
    return (meter->recorder = dp_recorder_open(simulation->compute_record, error));
}

enum dp_compute_mode dp_guests_compute_mode(const struct dp_guests *guests)
{
    const struct dp_meter *meter = guests->meter;
    return meter->replay         ? DP_COMPUTE_REPLAYED
           : meter->has_measured ? DP_COMPUTE_MEASURED
                                 : DP_COMPUTE_DECLARED;
}

/* It gives no figure, which would differ from run to run. */
static bool check_uncounted(const struct dp_meter *meter, struct dp_error *error)
{
    const double uncounted = (double)meter->samples / SAMPLES_PER_SECOND;
    if (uncounted < NOTABLE_SECONDS || uncounted <= NOTABLE_SHARE * meter->rank_seconds)
        return true;
    if (meter->wanted == DP_COMPUTE_AUTO && !meter->has_declared && !meter->has_measured)
        return DP_FAIL(error, "the makespan leaves out much computation, since the program is linked to "
                              "doppel_compute() and never called it: give --compute measured, or declared");
    dp_say("warning: much real computation went uncounted and took no simulated time: "
           "use --compute measured, or declare it with doppel_compute()");
    return true;
}

bool dp_guests_end_compute(struct dp_guests *guests, int copy, struct dp_error *error)
{
    const struct dp_meter *meter = guests->meter;
    sample_every(0);
    return (!meter->recorder || dp_recorder_close(meter->recorder, copy, error)) &&
           (!meter->replay || dp_replay_close(meter->replay, error)) && check_uncounted(meter, error);
}
