/* The program's real computation, in stretches between its calls. Where it is measured, a stopwatch turns it
 * into simulated time. Otherwise it is only sampled, a hundred times a second, to tell when much of it goes
 * uncounted. */
#include "realm/sg/rank/internal.h"

#include "base/hash.h"
#include "realm/sg/rank/compute/filter.h"
#include "realm/sg/rank/compute/record.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

enum { SAMPLES_PER_SECOND = 100, MICROSECONDS = 1000000, NANOSECONDS = 1000000000 };

/* Two ranks meet the same noise live, and have no majority to be compared with. */
enum { MOST_UNFILTERED_RANKS = 2, MOST_PLACES_AFTER_A_CALL = 8 };

/* In nanoseconds. The simulated time of a fruitless poll, or of a spin on a clock, covers the loop around it,
 * or that would count as work and the wait would never speed up. What a loop does not use is saved for the
 * interrupts that strike it. */
enum {
    LEAST_CHARGE = 200,
    LEAST_CHARGE_BETWEEN_READINGS = 2000, /* or a spin whose first rounds are cold would never be seen */
    POLL_COVERS = 100,
    MOST_POLL_COVER = 5000000,
    SPIN_COVERS = 50,
    MOST_SPIN_COVER = 50000,
};

/* "Much" is at least this long in all, and for the mean rank this share of the simulated time. */
#define NOTABLE_SECONDS 0.2
#define NOTABLE_SHARE 0.1

struct dp_meter {
    enum dp_compute_mode wanted;
    bool has_measured, has_declared, is_sampling;
    double reference_speed;
    struct dp_stopwatch watch;
    struct dp_filter filter;
    double bookkeeping;       /* nanoseconds for each change to a rank's blocks */
    int64_t changes_to_trial; /* of that, since this machine's speed drifts */
    struct dp_recorder *recorder;
    struct dp_replay *replay;

    timer_t sampler;
    volatile sig_atomic_t samples;
    double rank_seconds; /* simulated, over all ranks */
};

void dp_meter_resume(struct dp_sim_rank *sim_rank)
{
    if (sim_rank->meter.is_measured)
        dp_stopwatch_start(&sim_rank->sim_ranks->meter->watch);
}

static void add_lap(struct dp_sim_rank *sim_rank)
{
    if (sim_rank->meter.is_measured)
        sim_rank->meter.elapsed += dp_stopwatch_lap(&sim_rank->sim_ranks->meter->watch);
}

void dp_meter_suspend(struct dp_sim_rank *sim_rank)
{
    if (!sim_rank->meter.is_in_call)
        add_lap(sim_rank);
}

void dp_meter_restart(struct dp_sim_rank *sim_rank)
{
    sim_rank->meter.elapsed = 0;
    dp_meter_resume(sim_rank);
}

static void pass(struct dp_sim_rank *sim_rank, struct dp_charge charge)
{
    struct dp_process *self = sim_rank->process;
    const struct dp_meter *meter = sim_rank->sim_ranks->meter;
    if (meter->recorder)
        dp_recorder_add(meter->recorder, self->rank, charge);
    if (charge.nanoseconds > 0)
        self->realm->compute(self, (double)charge.nanoseconds / NANOSECONDS * meter->reference_speed);
}

static void replay_stretch(struct dp_sim_rank *sim_rank)
{
    struct dp_charge charge;
    do {
        struct dp_error error;
        if (!dp_replay_take(sim_rank->sim_ranks->meter->replay, sim_rank->process->rank, &charge, &error))
            dp_abort(sim_rank->process, DP_EXIT_USAGE, "%s", error.text);
        pass(sim_rank, charge);
    } while (charge.is_continued);
}

/* Computing that is too short to be worth an event waits for more. */
static void pass_soon(struct dp_sim_rank *sim_rank, int64_t nanoseconds, bool is_continued)
{
    sim_rank->meter.owed += nanoseconds;
    const int64_t least = sim_rank->meter.readings > 1 ? LEAST_CHARGE_BETWEEN_READINGS : LEAST_CHARGE;
    const struct dp_charge charge = {sim_rank->meter.owed >= least ? sim_rank->meter.owed : 0, is_continued};
    sim_rank->meter.owed -= charge.nanoseconds;
    pass(sim_rank, charge);
}

/* The program's own time, without that of noting its allocations. */
static int64_t net_time(struct dp_sim_rank *sim_rank)
{
    enum { CHANGES_PER_TRIAL = 20000 };
    struct dp_meter *meter = sim_rank->sim_ranks->meter;
    const int64_t changes = sim_rank->blocks.changes;
    if ((meter->changes_to_trial -= changes) < 0) {
        meter->changes_to_trial = CHANGES_PER_TRIAL;
        meter->bookkeeping = dp_memory_time_bookkeeping(&meter->watch);
    }
    sim_rank->blocks.changes = 0;
    const int64_t net = sim_rank->meter.elapsed - (int64_t)((double)changes * meter->bookkeeping);
    return net > 0 ? net : 0;
}

static void measure_stretch(struct dp_sim_rank *sim_rank, uint64_t from, uint64_t to)
{
    struct dp_meter *meter = sim_rank->sim_ranks->meter;
    const struct dp_job_facts *facts = &sim_rank->process->job->facts;
    const int64_t nanoseconds = net_time(sim_rank);
    if (nanoseconds <= sim_rank->meter.covered) {
        sim_rank->meter.covered -= nanoseconds;
        pass(sim_rank, (struct dp_charge){0});
        return;
    }
    sim_rank->meter.covered = 0;
    if (facts->rank_count <= MOST_UNFILTERED_RANKS) {
        pass_soon(sim_rank, nanoseconds, false);
        return;
    }
    const uint64_t peers =
        dp_hash_add(dp_hash_add(facts->id, (uint64_t)facts->first_task), (uint64_t)facts->rank_count);
    struct dp_stretch stretch = {.place = dp_hash_add(dp_hash_add(peers, from), to),
                                 .rank = sim_rank->process->rank,
                                 .rank_count = facts->rank_count,
                                 .nanoseconds = nanoseconds};
    dp_noise_probe(&meter->filter.noise, &meter->watch, nanoseconds);
    const int64_t sure = dp_filter_begin(&meter->filter, &stretch);
    pass_soon(sim_rank, sure, stretch.has_rest);
    if (stretch.has_rest)
        pass_soon(sim_rank, dp_filter_finish(&meter->filter, &stretch), false);
}

/* `place` tells this point of the program from others. */
static void end_stretch(struct dp_sim_rank *sim_rank, uint64_t place, bool is_reading)
{
    add_lap(sim_rank);
    sim_rank->meter.readings = is_reading ? 1 + (sim_rank->meter.readings > 0) : 0;
    const uint64_t from = sim_rank->meter.place;
    sim_rank->meter.place = place;
    if (sim_rank->sim_ranks->meter->replay)
        replay_stretch(sim_rank);
    else if (sim_rank->meter.is_measured)
        measure_stretch(sim_rank, from, place);
    else
        pass(sim_rank, (struct dp_charge){0});
    if (!is_reading)
        dp_clock_catch_up(sim_rank);
    dp_meter_restart(sim_rank);
}

/* A clock or a sleep has no call site, and goes by how many came since the last call. */
static uint64_t place_after_call(struct dp_sim_rank *sim_rank)
{
    sim_rank->meter.since_call += sim_rank->meter.since_call < MOST_PLACES_AFTER_A_CALL;
    return dp_hash_add((uintptr_t)sim_rank->process->call_site, sim_rank->meter.since_call);
}

void dp_meter_charge(struct dp_sim_rank *sim_rank)
{
    end_stretch(sim_rank, place_after_call(sim_rank), false);
}

void dp_meter_charge_reading(struct dp_sim_rank *sim_rank)
{
    end_stretch(sim_rank, place_after_call(sim_rank), true);
}

static void cover(struct dp_sim_rank *sim_rank, int64_t nanoseconds, int64_t most)
{
    if (sim_rank->meter.covered < most)
        sim_rank->meter.covered += nanoseconds;
}

void dp_meter_note_spin(struct dp_sim_rank *sim_rank)
{
    cover(sim_rank, SPIN_COVERS, MOST_SPIN_COVER);
}

void dp_sim_rank_note_poll(struct dp_sim_rank *sim_rank, bool is_fruitless)
{
    if (is_fruitless)
        cover(sim_rank, POLL_COVERS, MOST_POLL_COVER);
    else
        sim_rank->meter.covered = 0;
}

static void on_call(struct dp_sim_rank *sim_rank, const struct dp_process *self)
{
    struct dp_meter *meter = sim_rank->sim_ranks->meter;
    sim_rank->meter.is_in_call = true;
    sim_rank->meter.since_call = 0;
    end_stretch(sim_rank, (uintptr_t)self->call_site, false);
    if (meter->wanted == DP_COMPUTE_AUTO && !sim_rank->meter.is_measured && !meter->has_declared)
        meter->has_declared = self->call && strcmp(self->call, "doppel_compute") == 0;
}

/* A callback's time passes with the next stretch. */
static void observe(struct dp_process *self, enum dp_call_event event)
{
    struct dp_sim_rank *sim_rank = dp_running_sim_rank;
    if (event == DP_CALL_BEGINS) {
        on_call(sim_rank, self);
        return;
    }
    if (event == DP_CALLBACK_ENDS) {
        add_lap(sim_rank);
        sim_rank->meter.owed += sim_rank->meter.elapsed;
    }
    sim_rank->meter.is_in_call = event == DP_CALLBACK_ENDS;
    dp_meter_restart(sim_rank);
}

static int64_t childrens_time(void)
{
    struct rusage usage;
    struct timeval time;
    getrusage(RUSAGE_CHILDREN, &usage);
    timeradd(&usage.ru_utime, &usage.ru_stime, &time);
    return (time.tv_sec * MICROSECONDS + time.tv_usec) * (NANOSECONDS / MICROSECONDS);
}

/* A command's processor time is that of the rank which waits for it. */
static int count_children_since(int64_t before, int status)
{
    if (dp_running_sim_rank->meter.is_measured)
        dp_running_sim_rank->meter.elapsed += childrens_time() - before;
    return status;
}

static int wrap_system(const char *command)
{
    const int64_t before = childrens_time();
    return count_children_since(before, system(command));
}

static int wrap_pclose(FILE *pipe)
{
    const int64_t before = childrens_time();
    return count_children_since(before, pclose(pipe));
}

const struct dp_redirect dp_meter_redirects[] = {
    DP_REDIRECT("system", wrap_system),
    DP_REDIRECT("pclose", wrap_pclose),
    {0},
};

static void take_sample(int number, siginfo_t *details, void *context)
{
    (void)number, (void)context;
    const struct dp_sim_rank *sim_rank = dp_running_sim_rank;
    if (sim_rank && !sim_rank->meter.is_in_call && !sim_rank->meter.is_measured)
        sim_rank->sim_ranks->meter->samples += 1 + details->si_overrun;
}

/* Not setitimer, which on a busy machine misses the time between the kernel's ticks. */
static void start_sampling(struct dp_meter *meter)
{
    const struct sigaction action = {.sa_sigaction = take_sample,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGVTALRM};
    const struct timespec period = {.tv_nsec = NANOSECONDS / SAMPLES_PER_SECOND};
    meter->is_sampling = sigaction(SIGVTALRM, &action, NULL) == 0 &&
                         timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &meter->sampler) == 0 &&
                         timer_settime(meter->sampler, 0, &(struct itimerspec){period, period}, NULL) == 0;
}

void dp_meter_hook(struct dp_sim_rank *sim_rank)
{
    struct dp_meter *meter = sim_rank->sim_ranks->meter;
    sim_rank->meter.is_measured = meter->wanted == DP_COMPUTE_MEASURED ||
                                  (meter->wanted == DP_COMPUTE_AUTO && !sim_rank->program->declares_compute);
    meter->has_measured |= sim_rank->meter.is_measured;
    if (!sim_rank->meter.is_measured && !meter->replay && !meter->is_sampling)
        start_sampling(meter);
    dp_add_observer(sim_rank->process, observe);
}

void dp_meter_detach(struct dp_sim_rank *sim_rank)
{
    sim_rank->sim_ranks->meter->rank_seconds +=
        sim_rank->process->realm->now(sim_rank->process) - sim_rank->clock.started;
}

bool dp_meter_open(struct dp_sim_ranks *sim_ranks, const struct dp_simulation *simulation,
                   struct dp_error *error)
{
    struct dp_meter *meter = sim_ranks->meter = DP_NEW(&sim_ranks->heap, struct dp_meter);
    meter->reference_speed = simulation->params->compute_reference_speed;
    meter->wanted = simulation->compute_replay ? DP_COMPUTE_REPLAYED : simulation->compute;
    if (meter->wanted == DP_COMPUTE_DECLARED)
        return true;
    if (meter->wanted == DP_COMPUTE_REPLAYED)
        return (meter->replay = dp_replay_open(simulation->compute_replay, error));
    dp_stopwatch_init(&meter->watch);
    meter->filter.sites.heap = &sim_ranks->heap;
    return (meter->recorder = dp_recorder_open(simulation->compute_record, error));
}

enum dp_compute_mode dp_sim_ranks_compute_mode(const struct dp_sim_ranks *sim_ranks)
{
    const struct dp_meter *meter = sim_ranks->meter;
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
    dp_warn("much real computation went uncounted and took no simulated time: "
            "use --compute measured, or declare it with doppel_compute()");
    return true;
}

bool dp_sim_ranks_end_compute(struct dp_sim_ranks *sim_ranks, int copy, struct dp_error *error)
{
    const struct dp_meter *meter = sim_ranks->meter;
    if (meter->is_sampling)
        timer_delete(meter->sampler);
    return (!meter->recorder || dp_recorder_close(meter->recorder, copy, error)) &&
           (!meter->replay || dp_replay_close(meter->replay, error)) && check_uncounted(meter, error);
}
