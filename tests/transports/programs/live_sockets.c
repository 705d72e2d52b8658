/* The cases of the contract suite that need real processes. They take two ranks unless they say otherwise. */
#include "realm/rl/rank.h"
#include "socket_rig.h"
#include "transports/acceptor.h"
#include "transports/tcp/directory.h"
#include "transports/tcp/framing.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* Both ends of one socket, which the second rank opens. */
static struct dp_socket *pair_up(struct rig *rig)
{
    if (rig->self->rank == 1)
        send_frame(rig, connect_to_rank(rig, 0), 8);
    await(rig, &rig->frames, 1);
    if (rig->self->rank == 0)
        send_frame(rig, rig->latest, 8);
    return rig->latest;
}

/* From now on the kernel meets this process's listed system calls with one action, and the rest
 * with another. */
static void filter_calls(const unsigned *calls, size_t count, unsigned listed, unsigned others)
{
    struct sock_filter steps[16] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (size_t i = 0; i < count; i++) {
        steps[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1);
        steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    }
    steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
    const struct sock_fprog filter = {.len = length, .filter = steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) == 0);
    CHECK(prctl(PR_SET_SECCOMP, (unsigned long)SECCOMP_MODE_FILTER, &filter) == 0);
}

/* Returns the other rank's `memory`. */
static uint64_t trade_addresses(struct rig *rig, const void *memory)
{
    char key[2] = {(char)('0' + rig->self->rank)}, address[32];
    snprintf(address, sizeof address, "%p", memory);
    dp_ask(rig->self, (struct dp_control){.kind = DP_CONTROL_PUBLISH, .key = key, .text = address});
    fence(rig);
    key[0] ^= 1;
    return strtoull(dp_ask(rig->self, (struct dp_control){.kind = DP_CONTROL_LOOKUP, .key = key}).text, NULL,
                    16);
}

/* Four rounds, of which the kernel refuses those from number `count` on. Prints how many were done. */
static void copies(struct rig *rig, long count)
{
    enum { SIZE = 100001, ROUNDS = 4 };
    struct dp_socket *socket = pair_up(rig);
    struct window {
        unsigned char offered[SIZE], given[SIZE], taken[SIZE];
    } *window = DP_NEW(&rig->self->heap, struct window);
    const uint64_t remote = trade_addresses(rig, window);
    int done = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        if (round == (size_t)count) {
            static const unsigned calls[] = {SYS_process_vm_readv, SYS_process_vm_writev};
            filter_calls(calls, DP_COUNT_OF(calls), SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
        }
        const unsigned char *ours = rig->noise + 2 * round + rig->self->rank;
        const unsigned char *theirs = rig->noise + 2 * round + !rig->self->rank;
        memcpy(window->offered, ours, SIZE);
        fence(rig);
        const enum dp_io io = socket->ops->get(socket, window->taken, remote, SIZE);
        CHECK(socket->ops->put(socket, ours, remote + offsetof(struct window, given), SIZE) == io);
        fence(rig);
        CHECK(io == DP_IO_DONE || io == DP_IO_DENIED);
        CHECK((memcmp(window->taken, theirs, SIZE) == 0) == (io == DP_IO_DONE));
        CHECK((memcmp(window->given, theirs, SIZE) == 0) == (io == DP_IO_DONE));
        done += io == DP_IO_DONE;
    }
    send_frame(rig, socket, 8);
    await(rig, &rig->frames, 2);
    printf("copied %d\n", done);
    fence(rig);
}

/* More than one system call can move. The same few pages are mapped again and again, to save memory. */
static void huge_copy(struct rig *rig, long count)
{
    (void)count;
    const size_t piece = (size_t)8 << 20, size = ((size_t)2 << 30) + piece;
    struct dp_socket *socket = pair_up(rig);
    const int pages = memfd_create("pages", 0);
    unsigned char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(memory != MAP_FAILED && ftruncate(pages, (off_t)piece) == 0);
    for (size_t at = 0; at < size - piece; at += piece)
        CHECK(mmap(memory + at, piece, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, pages, 0) !=
              MAP_FAILED);
    memory[size - 1] = (unsigned char)(1 + rig->self->rank);
    const uint64_t remote = trade_addresses(rig, memory);
    if (rig->self->rank == 0)
        CHECK(socket->ops->get(socket, memory, remote, size) == DP_IO_DONE && memory[size - 1] == 2);
    fence(rig);
}

static void vanish(int signal_number)
{
    (void)signal_number;
    _exit(0);
}

/* Both ranks send for ever, and the second ends wherever it is after `count` microseconds. */
static void peer_vanishes(struct rig *rig, long count)
{
    struct dp_socket *socket = pair_up(rig);
    if (rig->self->rank == 1) {
        signal(SIGALRM, vanish);
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = count}, NULL);
    }
    for (size_t size = 1; send_or_break(rig, socket, size) == DP_IO_DONE; size = size * 7 % 5003)
        dp_network_poll(rig->self);
    await(rig, &rig->errors, 1);
    CHECK(rig->errors == 1);
}

/* A new socket is noticed by a rank whose every poll finds a frame on another. */
static void never_idle(struct rig *rig, long count)
{
    (void)count;
    if (rig->self->rank == 0) {
        struct dp_socket *loop = connect_to_rank(rig, 0);
        send_frame(rig, loop, 8);
        await(rig, &rig->frames, 1);
        fence(rig);
        while ((uint64_t)rig->frames == tally_of(loop)->sent)
            CHECK(try_send(rig, loop, 8) == DP_IO_DONE && dp_network_poll(rig->self));
    } else {
        fence(rig);
        send_frame(rig, connect_to_rank(rig, 0), 8);
    }
    fence(rig);
}

static long epoll_calls;

/* Stands in front of the C library's, to count. */
int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
    epoll_calls++;
    return epoll_pwait(epfd, events, maxevents, timeout, NULL);
}

/* One rank, which sends to itself and is killed for any system call but its look at the descriptors. */
static void no_system_calls(struct rig *rig, long count)
{
    struct dp_socket *loop = connect_to_rank(rig, rig->self->rank);
    send_frame(rig, loop, 8);
    await(rig, &rig->frames, 1);
    dp_rl_dispatch(rig->self);
    dp_network_poll(rig->self);

    static const unsigned calls[] = {SYS_epoll_pwait, SYS_clock_gettime, SYS_exit_group};
    filter_calls(calls, DP_COUNT_OF(calls), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    const double start = rig->self->realm->now(rig->self);
    epoll_calls = 0;
    for (long i = 0; i < count; i++)
        CHECK(try_send(rig, loop, 40) == DP_IO_DONE && dp_network_poll(rig->self));
    const double milliseconds = (rig->self->realm->now(rig->self) - start) * 1000;
    syscall(SYS_exit_group, rig->frames == 1 + count && (double)epoll_calls <= milliseconds + 1 ? 0 : 1);
}

static double processor_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static void long_wait(struct rig *rig, long count)
{
    (void)count;
    struct dp_socket *socket = pair_up(rig);
    const double before = processor_seconds();
    if (rig->self->rank == 1) {
        rig->self->realm->sleep(rig->self, 0.3);
        send_frame(rig, socket, 8);
    } else {
        await(rig, &rig->frames, 2);
        CHECK(processor_seconds() - before < 0.05);
    }
    fence(rig);
}

/* The ranks wake each other, at moments around that of falling asleep. The kernel refuses the first rank's
 * membarrier from before its port opens, or if `is_late` from after. */
static void fence_denied(struct rig *rig, long is_late)
{
    enum { ROUNDS = 100 };
    if (rig->self->rank == 0) {
        filter_calls(&(unsigned){SYS_membarrier}, 1, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
        if (!is_late) {
            dp_port_close(rig->port);
            rig->port = open_port(rig, FIRST_PORT);
        }
    }
    fence(rig);
    struct dp_socket *socket = pair_up(rig);
    for (long round = 0; round < ROUNDS; round++) {
        if (round % 2 == rig->self->rank) {
            rig->self->realm->sleep(rig->self, 20e-6 * (double)round);
            send_frame(rig, socket, 8);
        } else {
            await(rig, &rig->frames, 2 + round / 2);
        }
    }
    fence(rig);
}

/* The handler of a stream closes a socket that the poll has passed. The next wait, which rests from the
 * stream, goes on to park the sockets at once. */
static void closed_behind_a_stream(struct rig *rig, long count)
{
    struct dp_socket *quiet = pair_up(rig);
    if (rig->self->rank == 0) {
        await(rig, &rig->frames, 1 + count);
        fence(rig);
        fence(rig);
        rig->doomed = quiet;
        CHECK(dp_network_poll(rig->self) && !rig->doomed);
        dp_rl_rank_of(rig->self)->waiting.has_news = true;
    } else {
        struct dp_socket *busy = connect_to_rank(rig, 0);
        for (long i = 0; i < count; i++)
            send_frame(rig, busy, 8);
        fence(rig);
        send_frame(rig, busy, 8);
        fence(rig);
        await(rig, &rig->errors, 1);
    }
    fence_polling(rig);
}

/* A limit on the size of files stands in for a machine that is short of memory. Prints the outcome. */
static void short_of_memory(struct rig *rig, long count)
{
    if (rig->self->rank == 1) {
        struct rlimit limit;
        CHECK(getrlimit(RLIMIT_FSIZE, &limit) == 0);
        limit.rlim_cur = (rlim_t)count;
        CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
        const struct dp_socket *socket = dp_port_connect(rig->port, address_of(rig, 0), &rig->error);
        printf("%s\n", !socket ? rig->error.text : socket->path == DP_PATH_TCP ? "path tcp" : "path shm");
    }
    fence(rig);
}

/* A bare TCP connection to the first rank's own listener, on which `size` bytes have been sent. */
static int visit(struct rig *rig, const void *bytes, size_t size)
{
    const int connection = dp_tcp_dial(rig->self, address_of(rig, 0), &rig->error);
    CHECK(connection >= 0 && send(connection, bytes, size, MSG_NOSIGNAL) == (ssize_t)size);
    return connection;
}

static void expect_dropped(int connection)
{
    char byte;
    CHECK(recv(connection, &byte, 1, 0) <= 0);
    close(connection);
}

/* A greeting and a frame, as the transport would send them. */
struct opening {
    struct dp_greeting greeting;
    struct dp_tcp_header header;
    unsigned char frame[8];
};

static struct opening valid_opening(const struct rig *rig)
{
    struct opening opening = {.greeting = dp_greeting_to(rig->port, address_of(rig, 0)),
                              .header = dp_tcp_header_for(sizeof opening.frame)};
    memcpy(opening.frame, bytes_of(rig, rig->port->address.port, 0, sizeof opening.frame),
           sizeof opening.frame);
    return opening;
}

static void visit_as_strangers(struct rig *rig, long silent_count)
{
    expect_dropped(visit(rig, rig->noise, 1000));
    close(visit(rig, "", 0));

    const size_t invitation = offsetof(struct opening, greeting.invitation);
    for (size_t i = invitation; i < offsetof(struct opening, frame); i++) {
        struct opening damaged = valid_opening(rig);
        ((unsigned char *)&damaged)[i] ^= 1;
        expect_dropped(visit(rig, &damaged, sizeof damaged));
    }
    struct opening opening = valid_opening(rig);
    opening.header = dp_tcp_header_for(UINT32_MAX - 3);
    expect_dropped(visit(rig, &opening, sizeof opening));

    const int oldest = visit(rig, &opening, 1);
    for (long i = 0; i < silent_count; i++)
        visit(rig, &opening, (size_t)i % 3);
    expect_dropped(oldest);
}

/* No frame of a stranger's is handed up. A peer that trickles its bytes is heard, until it sends garbage. */
static void strangers(struct rig *rig, long count)
{
    if (rig->self->rank == 0) {
        await(rig, &rig->errors, 1);
        CHECK(rig->frames == 1 && strstr(rig->error.text, "not a frame"));
        fence(rig);
        await(rig, &rig->frames, 2);
    } else {
        visit_as_strangers(rig, count);
        const struct opening opening = valid_opening(rig);
        const int slow = visit(rig, "", 0);
        for (size_t i = 0; i < sizeof opening; i += 4) {
            CHECK(send(slow, (const char *)&opening + i, 4, MSG_NOSIGNAL) == 4);
            rig->self->realm->sleep(rig->self, 0.001);
        }
        CHECK(send(slow, rig->noise, 100, MSG_NOSIGNAL) == 100);
        fence(rig);
        send_frame(rig, connect_to_rank(rig, 0), 8);
    }
    fence(rig);
}

int main(int argc, char **argv)
{
    static const struct rig_case cases[] = {
        {"copies", copies},
        {"huge_copy", huge_copy},
        {"peer_vanishes", peer_vanishes},
        {"never_idle", never_idle},
        {"long_wait", long_wait},
        {"fence_denied", fence_denied},
        {"closed_behind_a_stream", closed_behind_a_stream},
        {"short_of_memory", short_of_memory},
        {"strangers", strangers},
        {"no_system_calls", no_system_calls},
    };
    return rig_main(argc, argv, cases, DP_COUNT_OF(cases));
}
