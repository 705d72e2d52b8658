/* What the example resource managers share: all but the choice of which request starts next.
 *
 * The manager's own host is the front end, where a spawn that names a host starts at once. Every other host
 * runs one task at a time. Any other spawn waits for as many free hosts as it has tasks, and gives its
 * expected run time, in seconds, as `where`. A host that crashes is added again. */
#pragma once

#include <doppel/process.h>
#include <pvmsdpro.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HOSTS = 1024, MOST_REQUESTS = 1024, LONGEST_TEXT = 1 << 16, SINK_FIELDS = 6 };

struct host {
    int id;
    char name[256];
    bool is_up;
    int task;       /* or 0 */
    double free_at; /* by the task's own estimate */
    int watcher, watcher_tag;
};

struct request {
    int parent, count;
    double estimate;
    int order; /* a buffer that holds the SM_EXEC for each of its tasks */
};

struct manager {
    int front_end;
    struct host hosts[MOST_HOSTS];
    int host_count;
    struct request queue[MOST_REQUESTS]; /* oldest first */
    int queue_length;
};

/* The place in the queue of a request that fits the free hosts, or -1 to wait. The queue is not empty. */
typedef int policy(const struct manager *manager);

static inline bool is_free(const struct host *host)
{
    return host->is_up && host->task == 0;
}

static inline int count_free_hosts(const struct manager *manager)
{
    int count = 0;
    for (int i = 0; i < manager->host_count; i++)
        count += is_free(&manager->hosts[i]);
    return count;
}

static inline int take_int(void)
{
    int number = 0;
    pvm_upkint(&number, 1, 1);
    return number;
}

/* It lasts until the next is taken. */
static inline const char *take_text(void)
{
    static char text[LONGEST_TEXT];
    pvm_upkstr(text);
    return text;
}

static inline void put_int(int number)
{
    pvm_pkint(&number, 1, 1);
}

static inline void send_int(int task, int tag, int number)
{
    pvm_initsend(PvmDataDefault);
    put_int(number);
    pvm_send(task, tag);
}

/* Turns the rest of the current SM_SPAWN into an SM_EXEC for one task, in a buffer of its own. */
static inline int write_order(int parent, const char *program)
{
    pvm_initsend(PvmDataDefault);
    put_int(parent);
    pvm_pkstr(program);
    put_int(PvmTaskDefault);
    put_int(1);
    const int arguments = take_int();
    put_int(arguments);
    for (int i = 0; i < arguments; i++)
        pvm_pkstr(take_text());
    for (int i = 0; i < SINK_FIELDS + 1; i++)
        put_int(take_int());
    return pvm_setsbuf(0);
}

/* Gives the task's id, or an error. */
static inline int start_task(int host, int order)
{
    const int reply = pvm_setsbuf(order);
    pvm_send(host, SM_EXEC);
    pvm_setsbuf(reply);
    pvm_recv(host, SM_EXECACK);
    take_int();
    return take_int();
}

static inline void start(struct manager *manager, struct request request, bool is_on_front_end)
{
    pvm_initsend(PvmDataDefault);
    put_int(request.count);
    struct host *host = manager->hosts;
    for (int i = 0; i < request.count; i++) {
        if (is_on_front_end) {
            put_int(start_task(manager->front_end, request.order));
            continue;
        }
        while (!is_free(host))
            host++;
        const int task = start_task(host->id, request.order);
        put_int(task);
        host->task = task > 0 ? task : 0;
        host->free_at = doppel_time() + request.estimate;
    }
    pvm_send(request.parent, SM_SPAWN);
    pvm_freebuf(request.order);
}

static inline void take_spawn(struct manager *manager, int parent)
{
    char *program = strdup(take_text());
    const bool names_a_host = take_int() & PvmTaskHost;
    struct request request = {.parent = parent, .estimate = strtod(take_text(), NULL)};
    request.count = take_int();
    request.order = write_order(parent, program);
    free(program);
    if (names_a_host) {
        start(manager, request, true);
    } else if (request.count <= manager->host_count && manager->queue_length < MOST_REQUESTS) {
        manager->queue[manager->queue_length++] = request;
    } else {
        pvm_freebuf(request.order);
        send_int(parent, SM_SPAWN, PvmOutOfRes);
    }
}

static inline struct host *host_of(struct manager *manager, int task)
{
    for (int i = 0; i < manager->host_count; i++)
        if (manager->hosts[i].task == task)
            return &manager->hosts[i];
    return NULL;
}

/* It serves one watcher of each queued task's exit. */
static inline void take_notify(struct manager *manager, int watcher)
{
    const int kind = take_int();
    take_int();
    const int tag = take_int();
    for (int count = take_int(); kind == PvmTaskExit && count > 0; count--) {
        const int task = take_int();
        struct host *host = host_of(manager, task);
        if (host) {
            host->watcher = watcher;
            host->watcher_tag = tag;
        } else if (pvm_pstat(task) != PvmOk) {
            send_int(watcher, tag, task);
        }
    }
}

static inline void take_exit(struct manager *manager, int task)
{
    struct host *host = host_of(manager, task);
    if (!host)
        return;
    if (host->watcher)
        send_int(host->watcher, host->watcher_tag, task);
    host->task = host->watcher = 0;
}

static inline void take_host_loss(struct manager *manager, int id)
{
    for (struct host *host = manager->hosts; host < manager->hosts + manager->host_count; host++) {
        if (host->id != id)
            continue;
        pvm_initsend(PvmDataDefault);
        put_int(1);
        pvm_pkstr(host->name);
        pvm_send(manager->front_end, SM_ADD);
        pvm_recv(manager->front_end, SM_ADDACK);
        take_int();
        take_int();
        host->is_up = take_int() == id;
    }
}

static inline void take_office(struct manager *manager)
{
    pvm_setopt(PvmAutoErr, 2);
    pvm_setopt(PvmResvTids, 1);
    pvm_reg_rm(NULL);
    manager->front_end = pvm_tidtohost(pvm_mytid());
    int count;
    struct pvmhostinfo *hosts;
    pvm_config(&count, NULL, &hosts);
    for (int i = 0; i < count && manager->host_count < MOST_HOSTS; i++) {
        if (hosts[i].hi_tid == manager->front_end)
            continue;
        struct host *host = &manager->hosts[manager->host_count++];
        *host = (struct host){.id = hosts[i].hi_tid, .is_up = true};
        snprintf(host->name, sizeof host->name, "%s", hosts[i].hi_name);
    }
}

static inline void start_what_fits(struct manager *manager, policy *choose)
{
    for (int place; manager->queue_length > 0 && (place = choose(manager)) >= 0;) {
        struct request *chosen = &manager->queue[place];
        start(manager, *chosen, false);
        memmove(chosen, chosen + 1, (size_t)(--manager->queue_length - place) * sizeof *chosen);
    }
}

/* Runs the program that `argv` names on the front end, and manages the job until that ends. */
static inline int manage(int argc, char **argv, policy *choose)
{
    static struct manager manager;
    if (argc < 2) {
        fprintf(stderr, "usage: %s PROGRAM [ARGUMENTS]\n", argv[0]);
        return 2;
    }
    take_office(&manager);
    int user;
    if (pvm_spawn(argv[1], argv + 2, PvmTaskHost, ".", 1, &user) != 1)
        return EXIT_FAILURE;
    for (;;) {
        int tag, sender;
        pvm_bufinfo(pvm_recv(-1, -1), NULL, &tag, &sender);
        if (tag == SM_SPAWN) {
            take_spawn(&manager, sender);
        } else if (tag == SM_NOTIFY) {
            take_notify(&manager, sender);
        } else if (tag == SM_HOSTX) {
            take_host_loss(&manager, take_int());
        } else if (tag == SM_TASKX) {
            const int task = take_int();
            if (task == user)
                return take_int() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
            take_exit(&manager, task);
        } else if (tag >= SM_FIRST && tag <= SM_LAST) {
            send_int(sender, tag, PvmNotImpl);
        }
        start_what_fits(&manager, choose);
    }
}
