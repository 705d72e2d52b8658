/* What no transport can beat: one cache line's trip between two cores, and one core's memcpy.
 * Prints "name value" lines, each the least of seven trials. */
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { TRIALS = 7, ROUND_TRIPS = 100000, LARGEST = 4 << 20, BYTES_PER_TRIAL = 256 << 20 };

static alignas(128) atomic_uint ball;
static cpu_set_t allowed;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void bind_to_allowed(int index)
{
    int cpu = 0;
    while (!CPU_ISSET(cpu, &allowed) || index-- > 0)
        cpu++;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static void return_ball(unsigned awaited)
{
    while (atomic_load_explicit(&ball, memory_order_acquire) != awaited)
        continue;
    atomic_store_explicit(&ball, awaited + 1, memory_order_release);
}

static void *play_back(void *unused)
{
    bind_to_allowed(1);
    for (unsigned trip = 0; trip < TRIALS * ROUND_TRIPS; trip++)
        return_ball(2 * trip + 1);
    return unused;
}

static double round_trip_seconds(unsigned trial, size_t unused)
{
    (void)unused;
    const double start = now();
    for (unsigned trip = 0; trip < ROUND_TRIPS; trip++)
        return_ball(2 * (trial * ROUND_TRIPS + trip));
    return (now() - start) / ROUND_TRIPS;
}

static double copy_seconds(unsigned trial, size_t size)
{
    static unsigned char from[LARGEST], to[LARGEST];
    void *(*volatile copy)(void *, const void *, size_t) = memcpy; /* so that no copy is optimised away */
    memset(from, (int)trial + 1, size);
    const size_t repeats = BYTES_PER_TRIAL / size;
    const double start = now();
    for (size_t i = 0; i < repeats; i++)
        copy(to, from, size);
    return (now() - start) / (double)repeats;
}

static void report(const char *name, double (*measure)(unsigned trial, size_t size), size_t size)
{
    double least = measure(0, size);
    for (unsigned trial = 1; trial < TRIALS; trial++) {
        const double seconds = measure(trial, size);
        least = seconds < least ? seconds : least;
    }
    printf("%s %.4f\n", name, least * 1e6);
}

int main(void)
{
    pthread_t partner;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2 ||
        pthread_create(&partner, NULL, play_back, NULL) != 0) {
        fprintf(stderr, "hardware: needs two processors\n");
        return EXIT_FAILURE;
    }
    bind_to_allowed(0);
    report("cache_line_round_trip_us", round_trip_seconds, 0);
    pthread_join(partner, NULL);
    report("memcpy_65536_us", copy_seconds, 65536);
    report("memcpy_4194304_us", copy_seconds, LARGEST);
    return EXIT_SUCCESS;
}
