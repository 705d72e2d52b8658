/* A resource manager that backfills: a request may pass the oldest if, by the estimates, that does not delay
 * it.
 *
 *     manager_backfill PROGRAM [ARGUMENTS] */
#include "manager.h"

#include <math.h>

static int count_free_by(const struct manager *manager, double time)
{
    int count = 0;
    for (const struct host *host = manager->hosts; host < manager->hosts + manager->host_count; host++)
        count += is_free(host) || (host->is_up && host->free_at <= time);
    return count;
}

static double earliest_start(const struct manager *manager, int count)
{
    double earliest = HUGE_VAL;
    for (const struct host *host = manager->hosts; host < manager->hosts + manager->host_count; host++)
        if (host->task && host->free_at < earliest && count_free_by(manager, host->free_at) >= count)
            earliest = host->free_at;
    return earliest;
}

static int choose_without_delaying(const struct manager *manager)
{
    const int free_now = count_free_hosts(manager), oldest = manager->queue[0].count;
    if (oldest <= free_now)
        return 0;
    const double reserved = earliest_start(manager, oldest);
    const int left_over = count_free_by(manager, reserved) - oldest;
    for (int place = 1; place < manager->queue_length; place++) {
        const struct request *request = &manager->queue[place];
        if (request->count <= free_now &&
            (request->count <= left_over || doppel_time() + request->estimate <= reserved))
            return place;
    }
    return -1;
}

int main(int argc, char **argv)
{
    return manage(argc, argv, choose_without_delaying);
}
