/* Who and where a process is, its clock, and its random numbers. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Among the processes that were started together. */
int doppel_rank(void);
int doppel_size(void);

/* The id by which any process of the job reaches this one. It is the rank, unless the process was spawned. */
int doppel_task(void);

/* The host of a rank, or null if there is no such rank. */
const char *doppel_host(int rank);

/* Seconds since the job first started, on a clock that all its processes share. */
double doppel_time(void);

/* Takes the full time, and handles nothing meanwhile. A time that is negative or not a number ends
 * the job. */
void doppel_sleep(double seconds);

/* Uniform in [0, 1), and in [0, bound), where a bound of 0 stands for 2^64. Each task has a stream of its
 * own, fixed by --seed and the same in both realms. */
double doppel_random(void);
uint64_t doppel_random_below(uint64_t bound);

#ifdef __cplusplus
}
#endif
