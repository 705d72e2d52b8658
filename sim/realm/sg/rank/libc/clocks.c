/* Clocks and sleeps, on simulated time. */
#include "realm/sg/rank/internal.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/times.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

/* Every simulation starts at midnight UTC on 1 January 2025. */
#define FIRST_CALENDAR_SECOND 1735689600

/* Reading the clock again, with no time gone by, takes at least as long as a real reading. The step grows
 * with the time so spent, so that a long spin needs few readings and overshoots by little. */
#define LEAST_SPIN_STEP 25e-9
#define SPIN_STEP_GROWTH 1e-3
#define GREATEST_SPIN_STEP 1e-3

enum { MICROSECONDS = 1000000, NANOSECONDS = 1000000000 };

static double now(const struct dp_guest *guest)
{
    return guest->process->realm->now(guest->process);
}

void dp_clock_start(struct dp_guest *guest)
{
    guest->clock.started = now(guest);
    guest->clock.last_reading = -1;
    guest->clock.alarm = DP_FOREVER;
}

/* True if it was due and a handler ran. */
static bool ring_alarm(struct dp_guest *guest, double time)
{
    if (time < guest->clock.alarm)
        return false;
    guest->clock.alarm = DP_FOREVER;
    return dp_signals_deliver(guest, SIGALRM);
}

double dp_guest_read_clock(struct dp_process *self)
{
    struct dp_guest *guest = dp_running_guest;
    dp_meter_charge(guest);
    if (now(guest) == guest->clock.last_reading) {
        const double step =
            fmin(fmax(guest->clock.spun * SPIN_STEP_GROWTH, LEAST_SPIN_STEP), GREATEST_SPIN_STEP);
        guest->clock.spun += step;
        dp_meter_note_spin(guest);
        self->realm->sleep(self, step);
    } else {
        guest->clock.spun = 0;
    }
    ring_alarm(guest, now(guest));
    return guest->clock.last_reading = now(guest);
}

bool dp_guest_has_read_clock_after(const struct dp_guest *guest, double time)
{
    return guest->clock.last_reading > time;
}

/* A rank that only computes and prints would keep the others from ever running, even one that is about to end
 * the job. So after a run of flushes with no time gone by, it gives way. */
void dp_clock_count_flush(struct dp_guest *guest)
{
    enum { FLUSHES_IN_A_TURN = 16 };
    guest->clock.flushes = now(guest) == guest->clock.last_flush ? guest->clock.flushes + 1 : 1;
    guest->clock.last_flush = now(guest);
    if (guest->clock.flushes == FLUSHES_IN_A_TURN) {
        dp_meter_charge(guest);
        guest->process->realm->sleep(guest->process, LEAST_SPIN_STEP);
    }
}

static struct timespec timespec_of(double seconds)
{
    const double whole = floor(seconds);
    const long nanoseconds = lround((seconds - whole) * NANOSECONDS);
    return (struct timespec){(time_t)whole + nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS};
}

static struct timeval timeval_of(struct timespec time)
{
    return (struct timeval){time.tv_sec, time.tv_nsec / (NANOSECONDS / MICROSECONDS)};
}

static double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec / NANOSECONDS;
}

static bool is_calendar(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_REALTIME_ALARM ||
           clock == CLOCK_TAI;
}

/* A live rank keeps its processor busy unless it sleeps. Negative clocks come from clock_getcpuclockid. */
static struct timespec read_clock(clockid_t clock)
{
    const struct dp_guest *guest = dp_running_guest;
    double seconds = guest->process->realm->read_clock(guest->process);
    if (clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID || clock < 0)
        seconds = fmax(0, seconds - guest->clock.started - guest->clock.slept);
    struct timespec time = timespec_of(seconds);
    if (is_calendar(clock))
        time.tv_sec += FIRST_CALENDAR_SECOND;
    return time;
}

static int guest_clock_gettime(clockid_t clock, struct timespec *time)
{
    if (!dp_running_guest || clock > CLOCK_TAI)
        return clock_gettime(clock, time);
    *time = read_clock(clock);
    return 0;
}

static int guest_gettimeofday(struct timeval *time, struct timezone *zone)
{
    if (time)
        *time = timeval_of(read_clock(CLOCK_REALTIME));
    if (zone)
        *zone = (struct timezone){0};
    return 0;
}

static time_t guest_time(time_t *copy)
{
    const time_t seconds = read_clock(CLOCK_REALTIME).tv_sec;
    if (copy)
        *copy = seconds;
    return seconds;
}

static int guest_timespec_get(struct timespec *time, int base)
{
    if (base != TIME_UTC)
        return 0;
    *time = read_clock(CLOCK_REALTIME);
    return base;
}

static clock_t read_ticks(clockid_t clock, long per_second)
{
    const struct timespec time = read_clock(clock);
    return time.tv_sec * per_second + time.tv_nsec / (NANOSECONDS / per_second);
}

static clock_t guest_clock(void)
{
    return read_ticks(CLOCK_PROCESS_CPUTIME_ID, CLOCKS_PER_SEC);
}

static clock_t guest_times(struct tms *usage)
{
    const long per_second = sysconf(_SC_CLK_TCK);
    if (usage)
        *usage = (struct tms){.tms_utime = read_ticks(CLOCK_PROCESS_CPUTIME_ID, per_second)};
    return read_ticks(CLOCK_MONOTONIC, per_second);
}

static int guest_getrusage(int who, struct rusage *usage)
{
    *usage = (struct rusage){0};
    if (who != RUSAGE_CHILDREN)
        usage->ru_utime = timeval_of(read_clock(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}

static double guest_omp_get_wtime(void)
{
    return dp_running_guest->process->realm->read_clock(dp_running_guest->process);
}

/* Returns the time that was left when an alarm's handler cut it short, or 0. Even a sleep of no length lets
 * time pass, since a loop may be waiting on it. */
static double sleep_for(double seconds)
{
    struct dp_guest *guest = dp_running_guest;
    struct dp_process *self = guest->process;
    dp_meter_charge(guest);
    self->realm->note_labour(self, DP_LABOUR_SLEEP, 0);
    if (seconds <= 0)
        self->realm->idle(self);
    while (seconds > 0) {
        const double until_alarm = fmax(0, guest->clock.alarm - now(guest));
        const double nap = fmin(seconds, until_alarm);
        self->realm->sleep(self, nap);
        guest->clock.slept += nap;
        seconds -= nap;
        if (nap == until_alarm && ring_alarm(guest, guest->clock.alarm))
            return seconds;
    }
    return 0;
}

static int guest_clock_nanosleep(clockid_t clock, int flags, const struct timespec *request,
                                 struct timespec *left)
{
    if (request->tv_sec < 0 || request->tv_nsec < 0 || request->tv_nsec >= NANOSECONDS)
        return EINVAL;
    const bool is_absolute = flags & TIMER_ABSTIME;
    struct timespec time = *request;
    if (is_absolute && is_calendar(clock))
        time.tv_sec -= FIRST_CALENDAR_SECOND;
    const double unslept = sleep_for(seconds_of(time) - (is_absolute ? now(dp_running_guest) : 0));
    if (unslept > 0 && left && !is_absolute)
        *left = timespec_of(unslept);
    return unslept > 0 ? EINTR : 0;
}

static int result_of(int failure)
{
    if (failure)
        errno = failure;
    return failure ? -1 : 0;
}

static int guest_nanosleep(const struct timespec *request, struct timespec *left)
{
    if (!dp_running_guest)
        return nanosleep(request, left);
    return result_of(guest_clock_nanosleep(CLOCK_MONOTONIC, 0, request, left));
}

static int guest_thrd_sleep(const struct timespec *request, struct timespec *left)
{
    const int failure = guest_clock_nanosleep(CLOCK_MONOTONIC, 0, request, left);
    return failure == EINVAL ? -2 : result_of(failure);
}

static unsigned guest_sleep(unsigned seconds)
{
    return (unsigned)sleep_for(seconds);
}

static int guest_usleep(useconds_t microseconds)
{
    return result_of(sleep_for((double)microseconds / MICROSECONDS) > 0 ? EINTR : 0);
}

static int guest_yield(void)
{
    sleep_for(0);
    return 0;
}

static unsigned guest_alarm(unsigned seconds)
{
    struct dp_guest *guest = dp_running_guest;
    const double left = guest->clock.alarm - now(guest);
    guest->clock.alarm = seconds ? now(guest) + seconds : DP_FOREVER;
    return isinf(left) ? 0 : (unsigned)fmax(1, round(left));
}

/* With no alarm to end it, the rank counts as blocked. */
static int guest_pause(void)
{
    struct dp_guest *guest = dp_running_guest;
    struct dp_process *self = guest->process;
    DP_ENTER(self, "pause");
    while (!ring_alarm(guest, now(guest)))
        self->realm->wait(self, guest->clock.alarm);
    return result_of(EINTR);
}

/* Descriptors are outside the simulation: if none is ready at once, the whole timeout is slept. */
static int guest_ppoll(struct pollfd *descriptors, nfds_t count, const struct timespec *timeout)
{
    if (count == 0 && !timeout)
        return guest_pause();
    const int ready = poll(descriptors, count, timeout ? 0 : -1);
    return ready == 0 && timeout ? guest_nanosleep(timeout, NULL) : ready;
}

static int guest_poll(struct pollfd *descriptors, nfds_t count, int milliseconds)
{
    const struct timespec timeout = timespec_of(milliseconds / 1e3);
    return guest_ppoll(descriptors, count, milliseconds < 0 ? NULL : &timeout);
}

static int guest_pselect(int count, fd_set *readable, fd_set *writable, fd_set *troubled,
                         const struct timespec *timeout)
{
    if (count == 0 && !timeout)
        return guest_pause();
    const int ready = select(count, readable, writable, troubled, timeout ? &(struct timeval){0} : NULL);
    return ready == 0 && timeout ? guest_nanosleep(timeout, NULL) : ready;
}

static int guest_select(int count, fd_set *readable, fd_set *writable, fd_set *troubled,
                        struct timeval *timeout)
{
    if (!timeout)
        return guest_pselect(count, readable, writable, troubled, NULL);
    const struct timespec limit =
        timespec_of((double)timeout->tv_sec + (double)timeout->tv_usec / MICROSECONDS);
    const int ready = guest_pselect(count, readable, writable, troubled, &limit);
    if (ready == 0)
        *timeout = (struct timeval){0};
    return ready;
}

/* std::chrono and std::this_thread come through the two that runtimes call. */
const struct dp_redirect dp_clock_redirects[] = {
    DP_REDIRECT_BOTH("clock_gettime", guest_clock_gettime),
    DP_REDIRECT_BOTH("nanosleep", guest_nanosleep),
    DP_REDIRECT("gettimeofday", guest_gettimeofday),
    DP_REDIRECT("time", guest_time),
    DP_REDIRECT("timespec_get", guest_timespec_get),
    DP_REDIRECT("clock", guest_clock),
    DP_REDIRECT("times", guest_times),
    DP_REDIRECT("getrusage", guest_getrusage),
    DP_REDIRECT("omp_get_wtime", guest_omp_get_wtime),
    DP_REDIRECT("clock_nanosleep", guest_clock_nanosleep),
    DP_REDIRECT("thrd_sleep", guest_thrd_sleep),
    DP_REDIRECT("sleep", guest_sleep),
    DP_REDIRECT("usleep", guest_usleep),
    DP_REDIRECT("sched_yield", guest_yield),
    DP_REDIRECT("thrd_yield", guest_yield),
    DP_REDIRECT("alarm", guest_alarm),
    DP_REDIRECT("pause", guest_pause),
    DP_REDIRECT("poll", guest_poll),
    DP_REDIRECT("__poll_chk", guest_poll),
    DP_REDIRECT("ppoll", guest_ppoll),
    DP_REDIRECT("__ppoll_chk", guest_ppoll),
    DP_REDIRECT("select", guest_select),
    DP_REDIRECT("pselect", guest_pselect),
    {0},
};
