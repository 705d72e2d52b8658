/* The native calls for job information, keys, tasks and hosts. */
#include "support/require.h"

#include <doppel/doppel.h>
#include <string.h>

static void tell_place(void)
{
    const struct doppel_job *job = doppel_job();
    printf("%d of %d, app %d.%d of %d, local %d of %d (%s), %s %s, parent %d\n", job->rank, job->size,
           job->app, job->app_rank, job->app_size, job->local_rank, job->local_size, job->local_peers,
           job->size > 1 ? job->node_map : "-", job->process_map, job->parent);
}

static void exchange_keys(void)
{
    static unsigned char value[DOPPEL_LARGEST_VALUE + 1];
    const int rank = doppel_rank(), size = doppel_size();
    const uint64_t id = doppel_job()->id;
    for (size_t i = 0; i < sizeof value; i++)
        value[i] = (unsigned char)(i + (size_t)rank);
    REQUIRE_EQUAL(doppel_put_key("large", value, sizeof value), DOPPEL_ERROR);
    REQUIRE_EQUAL(doppel_put_key("large", value, DOPPEL_LARGEST_VALUE), 0);
    REQUIRE_EQUAL(doppel_put_key("id", NULL, 0), 0);
    REQUIRE_EQUAL(doppel_put_key("id", &id, sizeof id), 0);
    doppel_fence();
    for (int peer = 0; peer < size; peer++) {
        uint64_t theirs;
        REQUIRE(doppel_get_key(peer, "id", &theirs, sizeof theirs) == sizeof id && theirs == id);
        REQUIRE_EQUAL(doppel_get_key(peer, "large", value, sizeof value), DOPPEL_LARGEST_VALUE);
        for (int i = 0; i < DOPPEL_LARGEST_VALUE; i++)
            REQUIRE_EQUAL(value[i], (i + peer) % 256);
        REQUIRE_EQUAL(doppel_get_key(peer, "large", value, 1), DOPPEL_ERROR);
        REQUIRE_EQUAL(doppel_get_key(peer, "absent", value, 1), DOPPEL_NO_KEY);
    }
    REQUIRE_EQUAL(doppel_get_key(size, "id", value, sizeof value), DOPPEL_ERROR);
}

static void keep_event(const struct doppel_event *event, void *last)
{
    *(struct doppel_event *)last = *event;
}

static void change_the_job(const char *program)
{
    struct doppel_event event;
    doppel_on_event(DOPPEL_PEER_LEFT | DOPPEL_HOST_ADDED | DOPPEL_HOST_LEFT, keep_event, &event);
    const int host = doppel_add_host("node-3");
    doppel_handle(DOPPEL_FOREVER);
    REQUIRE(event.kind == DOPPEL_HOST_ADDED && event.host == host);
    const struct doppel_host_info *hosts;
    REQUIRE(doppel_list_hosts(&hosts) == 3 && hosts[2].host == host && strcmp(hosts[2].name, "node-3") == 0);

    int sleeper;
    const struct doppel_task_info *tasks;
    REQUIRE_EQUAL(doppel_spawn(program, (const char *[]){"sleep", NULL}, "node-3", 1, &sleeper), 1);
    REQUIRE_EQUAL(doppel_list_tasks(&tasks), 2);
    REQUIRE(tasks[0].parent == -1 && tasks[1].task == sleeper && tasks[1].parent == 0 &&
            tasks[1].host == host);
    REQUIRE_EQUAL(doppel_kill(sleeper), 0);
    doppel_handle(DOPPEL_FOREVER);
    REQUIRE(event.kind == DOPPEL_PEER_LEFT && event.task == sleeper);
    REQUIRE_EQUAL(doppel_kill(sleeper), DOPPEL_ERROR);

    REQUIRE_EQUAL(doppel_spawn(program, (const char *[]){"info", NULL}, NULL, 4, NULL), 4);
    for (int i = 0; i < 4; i++) {
        doppel_handle(DOPPEL_FOREVER);
        REQUIRE(event.kind == DOPPEL_PEER_LEFT && event.status == 0);
    }
    REQUIRE_EQUAL(doppel_delete_host("node-3"), 0);
    doppel_handle(DOPPEL_FOREVER);
    REQUIRE(event.kind == DOPPEL_HOST_LEFT && event.host == host);
    REQUIRE_EQUAL(doppel_spawn(program, NULL, "node-3", 1, NULL), DOPPEL_ERROR);
}

/* A restart finds the hosts as they were given. */
static void grow_until_restarted(void)
{
    const struct doppel_host_info *hosts;
    REQUIRE_EQUAL(doppel_list_hosts(&hosts), 2);
    REQUIRE_EQUAL(doppel_add_host("node-3"), 2);
    if (doppel_job()->restarts == 0)
        doppel_sleep(1000);
}

int main(int argc, char **argv)
{
    const char *part = argv[argc - 1];
    if (strcmp(part, "info") == 0) {
        tell_place();
        exchange_keys();
    } else if (strcmp(part, "change") == 0) {
        change_the_job(argv[0]);
    } else if (strcmp(part, "restart") == 0) {
        grow_until_restarted();
    } else {
        doppel_sleep(1000);
    }
    return 0;
}
