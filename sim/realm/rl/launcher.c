#include "realm/rl/launcher.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/system.h"
#include "realm/rl/child.h"
#include "realm/rl/control.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Long enough for a rank that is still starting to print why the job cannot run. */
static const double GRACE_SECONDS = 0.1;

struct dp_task {
    struct dp_child child;
    int rank;
    void *owner;
};

struct launcher {
    struct dp_machine machine;
    struct dp_heap heap;
    struct dp_launcher_config config;
    double epoch, alarm;
    bool is_stopped;
    int epoll, signals;
    sigset_t inherited_mask;
    struct dp_map tasks;          /* by process id */
    struct dp_map *written_files; /* for each host, the paths that its crash removes, by their hash */

    /* The prepared incarnation. */
    const struct dp_job *job;
    const int *host_of_node;
    struct dp_job_segment *segment;
    int segment_descriptor;
};

/* An epoll event names its source by process id and one of these, so that none can point at a freed task. */
enum source { OUTPUT, ERRORS, CONTROL, SIGNALS, SOURCE_COUNT };

static struct launcher *launcher_of(struct dp_machine *machine)
{
    return DP_CONTAINER_OF(machine, struct launcher, machine);
}

static void watch(struct launcher *launcher, int descriptor, pid_t pid, enum source source)
{
    struct epoll_event event = {.events = EPOLLIN, .data.u64 = (uint64_t)pid * SOURCE_COUNT + source};
    const bool watched = epoll_ctl(launcher->epoll, EPOLL_CTL_ADD, descriptor, &event) == 0;
    DP_ASSERT(watched);
}

static double now(struct dp_machine *machine)
{
    return dp_monotonic_seconds() - launcher_of(machine)->epoch;
}

static void drop_segment(struct launcher *launcher)
{
    if (!launcher->segment)
        return;
    munmap(launcher->segment, launcher->segment->size);
    close(launcher->segment_descriptor);
}

static bool prepare(struct dp_machine *machine, const struct dp_job *job, const int *host_of_node,
                    struct dp_error *error)
{
    struct launcher *launcher = launcher_of(machine);
    drop_segment(launcher);
    launcher->job = job;
    launcher->host_of_node = host_of_node;
    launcher->segment = dp_job_segment_create(job, launcher->epoch, &launcher->segment_descriptor, error);
    return launcher->segment != NULL;
}

static struct dp_task *start(struct dp_machine *machine, int rank, void *owner, struct dp_error *error)
{
    struct launcher *launcher = launcher_of(machine);
    const struct dp_child_config config = {.path = launcher->config.path,
                                           .argv = launcher->config.argv,
                                           .rank = rank,
                                           .segment = launcher->segment_descriptor,
                                           .signal_mask = &launcher->inherited_mask};
    struct dp_child child;
    if (!dp_child_start(&child, &config, error))
        return NULL;
    struct dp_task *task = DP_NEW(&launcher->heap, struct dp_task);
    *task = (struct dp_task){child, rank, owner};
    dp_map_put(&launcher->tasks, (uint64_t)child.pid, task);
    watch(launcher, child.relays[OUTPUT].source, child.pid, OUTPUT);
    watch(launcher, child.relays[ERRORS].source, child.pid, ERRORS);
    watch(launcher, child.control, child.pid, CONTROL);
    return task;
}

static void kill_task(struct dp_machine *machine, struct dp_task *task)
{
    (void)machine;
    dp_child_signal(&task->child, SIGKILL);
}

static void answer(struct dp_machine *machine, struct dp_task *task, const struct dp_control *message)
{
    (void)machine;
    if (task->child.control >= 0)
        dp_control_send(task->child.control, message);
}

static void note_file(struct launcher *launcher, const struct dp_task *task, const char *path, bool exists)
{
    struct dp_map *files =
        &launcher->written_files[launcher->host_of_node[launcher->job->node_of_rank[task->rank]]];
    const uint64_t key = dp_hash_add_text(0, path);
    dp_free(dp_map_remove(files, key));
    if (exists)
        dp_map_put(files, key, dp_copy_text(&launcher->heap, path));
}

static void crash(struct dp_machine *machine, int host)
{
    struct dp_map *files = &launcher_of(machine)->written_files[host];
    for (size_t i = 0; i < files->capacity; i++) {
        if (files->slots[i].value)
            unlink(files->slots[i].value);
        dp_free(files->slots[i].value);
    }
    dp_map_clear(files);
}

static void read_control(struct launcher *launcher, struct dp_task *task)
{
    struct dp_control_packet packet;
    while (task->child.control >= 0) {
        const enum dp_control_arrival arrival = dp_control_receive(task->child.control, &packet);
        if (arrival == DP_CONTROL_NOT_YET)
            return;
        if (arrival == DP_CONTROL_CLOSED) {
            close(task->child.control);
            task->child.control = -1;
        } else if (packet.message.kind == DP_CONTROL_WROTE) {
            note_file(launcher, task, packet.message.text, packet.message.number);
        } else {
            launcher->machine.events->on_control(launcher->machine.supervisor, task->owner, &packet.message);
        }
    }
}

static void reap(struct launcher *launcher)
{
    for (;;) {
        /* The child stays a zombie until the end, so that its id cannot pass to another process meanwhile. */
        siginfo_t exit = {0};
        if (waitid(P_ALL, 0, &exit, WEXITED | WNOHANG | WNOWAIT) != 0 || exit.si_pid == 0)
            return;
        struct dp_task *task = dp_map_remove(&launcher->tasks, (uint64_t)exit.si_pid);
        if (task) {
            dp_child_signal(&task->child, SIGKILL);
            read_control(launcher, task);
            dp_child_close(&task->child);
            const struct dp_ending ending = {.by_signal = exit.si_code != CLD_EXITED, .code = exit.si_status};
            const struct dp_ledger ledger = launcher->segment->ledgers[task->rank].ledger;
            launcher->machine.events->on_exit(launcher->machine.supervisor, task->owner, ending, &ledger);
            dp_free(task);
        }
        waitpid(exit.si_pid, NULL, 0);
    }
}

static void forward(const struct launcher *launcher, int signal)
{
    for (size_t i = 0; i < launcher->tasks.capacity; i++) {
        const struct dp_task *task = launcher->tasks.slots[i].value;
        if (task)
            dp_child_signal(&task->child, signal);
    }
}

static void read_signals(struct launcher *launcher)
{
    struct signalfd_siginfo info;
    while (read(launcher->signals, &info, sizeof info) == sizeof info) {
        const int signal = (int)info.ssi_signo;
        if (signal == SIGCHLD) {
            reap(launcher);
        } else if (signal != SIGPIPE) {
            forward(launcher, signal);
            if (signal != SIGUSR1 && signal != SIGUSR2)
                launcher->machine.events->on_interrupt(launcher->machine.supervisor, signal);
        }
    }
}

static void dispatch(struct launcher *launcher, uint64_t event)
{
    const enum source source = (enum source)(event % SOURCE_COUNT);
    struct dp_task *task = dp_map_get(&launcher->tasks, event / SOURCE_COUNT);
    if (source == SIGNALS)
        read_signals(launcher);
    else if (task && source == CONTROL)
        read_control(launcher, task);
    else if (task)
        dp_relay_pump(&task->child.relays[source]);
}

static void set_alarm(struct dp_machine *machine, double time)
{
    launcher_of(machine)->alarm = time;
}

static void run(struct dp_machine *machine)
{
    struct launcher *launcher = launcher_of(machine);
    while (!launcher->is_stopped) {
        const double left = launcher->alarm - now(machine);
        struct epoll_event events[64];
        const int count = epoll_wait(launcher->epoll, events, DP_COUNT_OF(events),
                                     (int)fmax(0, fmin(ceil(left * 1e3), INT32_MAX)));
        for (int i = 0; i < count && !launcher->is_stopped; i++)
            dispatch(launcher, events[i].data.u64);
        if (!launcher->is_stopped && launcher->alarm <= now(machine)) {
            launcher->alarm = DP_FOREVER;
            machine->events->on_alarm(machine->supervisor);
        }
    }
}

static void stop(struct dp_machine *machine)
{
    launcher_of(machine)->is_stopped = true;
}

static void close_launcher(struct dp_machine *machine)
{
    struct launcher *launcher = launcher_of(machine);
    drop_segment(launcher);
    close(launcher->epoll);
    close(launcher->signals);
    sigprocmask(SIG_SETMASK, &launcher->inherited_mask, NULL);
    dp_heap_release(&launcher->heap);
    dp_free(launcher);
}

static const struct dp_machine_ops launcher_ops = {
    .now = now,
    .prepare = prepare,
    .start = start,
    .kill = kill_task,
    .answer = answer,
    .crash = crash,
    .set_alarm = set_alarm,
    .run = run,
    .stop = stop,
    .close = close_launcher,
};

static void make_hosts(struct launcher *launcher)
{
    const int nodes = launcher->config.virtual_nodes ? launcher->config.virtual_nodes : 1;
    const int count = nodes + launcher->config.spares, cores = launcher->machine.shared_cores / nodes;
    struct dp_host *hosts = DP_NEW_ARRAY(&launcher->heap, struct dp_host, count);
    launcher->written_files = DP_NEW_ARRAY(&launcher->heap, struct dp_map, count);
    for (int i = 0; i < count; i++) {
        hosts[i] =
            (struct dp_host){.name = dp_format(&launcher->heap, "node-%d", i), .cores = cores ? cores : 1};
        launcher->written_files[i].heap = &launcher->heap;
    }
    if (!launcher->config.virtual_nodes) {
        char *own_name = dp_alloc(&launcher->heap, DP_HOST_NAME_SIZE);
        gethostname(own_name, DP_HOST_NAME_SIZE - 1);
        hosts[0].alias = hosts[0].name;
        hosts[0].name = own_name;
    }
    launcher->machine.hosts = hosts;
    launcher->machine.host_count = count;
}

static int catch_signals(sigset_t *inherited_mask)
{
    sigset_t caught;
    dp_signals_block(&caught, inherited_mask);
    sigaddset(&caught, SIGPIPE);
    sigaddset(&caught, SIGUSR1);
    sigaddset(&caught, SIGUSR2);
    sigprocmask(SIG_BLOCK, &caught, NULL);
    return signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void make_room_for_descriptors(void)
{
    /* Ranks inherit the limit, and need a few descriptors for each peer. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
    /* A standard stream that is closed must not lend its number to one of ours. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

struct dp_machine *dp_rl_launcher_open(const struct dp_launcher_config *config, struct dp_error *error)
{
    make_room_for_descriptors();
    struct launcher *launcher = DP_NEW(NULL, struct launcher);
    *launcher = (struct launcher){
        .machine = {.ops = &launcher_ops, .shared_cores = dp_processor_count(), .grace = GRACE_SECONDS},
        .config = *config,
        .epoch = dp_monotonic_seconds(),
        .alarm = DP_FOREVER,
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .tasks = {.heap = &launcher->heap}};
    dp_heap_init(&launcher->heap);
    launcher->signals = catch_signals(&launcher->inherited_mask);
    if (launcher->epoll < 0 || launcher->signals < 0) {
        dp_error_set(error, "cannot watch the ranks: %s", strerror(errno));
        close_launcher(&launcher->machine);
        return NULL;
    }
    watch(launcher, launcher->signals, 0, SIGNALS);
    make_hosts(launcher);
    return &launcher->machine;
}
