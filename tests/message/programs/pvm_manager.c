/* A resource manager's messages, field by field. Each case is a manager, as one rank on three nodes, and a
 * client that it spawns. */
#include "pvm_rig.h"

#include <signal.h>
#include <sys/wait.h>

enum { TAG = 7, SINK_FIELDS = 6 };

static int take_office(char *client)
{
    struct pvmhostinfo *first;
    pvm_setopt(PvmResvTids, 1);
    REQUIRE_EQUAL(pvm_reg_rm(&first), 0);
    REQUIRE_TEXT(first->hi_name, "node-0");
    return client ? spawn_part(client, "node-1") : 0;
}

/* Its wait status. */
static int await_exit(int task)
{
    while (receive_number(-1, SM_TASKX) != task)
        continue;
    return take();
}

static void put_host(int id, const char *name)
{
    put(id);
    pvm_pkstr(name);
    pvm_pkstr("ARCH");
    put(5);
    put(0);
}

/* The id of the one task that it starts, or an error. */
static int execute(int host, int parent, const char *program, int count)
{
    pvm_initsend(PvmDataDefault);
    put(parent);
    pvm_pkstr(program);
    put(0);
    put(count);
    put(2);
    pvm_pkstr(program);
    pvm_pkstr("linger");
    for (int i = 0; i < SINK_FIELDS + 1; i++)
        put(0);
    REQUIRE_EQUAL(pvm_send(host, SM_EXEC), PvmOk);
    REQUIRE_EQUAL(receive_number(host, SM_EXECACK), 1);
    return take();
}

/* SM_SPAWN, SM_EXEC, SM_EXECACK and SM_TASKX */

static void spawn_client(void)
{
    int tasks[3];
    REQUIRE_EQUAL(pvm_spawn("wanted", (char *[]){"word", NULL}, PvmTaskArch, "ARCH", 3, tasks), 1);
    REQUIRE(tasks[1] < 0 && tasks[2] < 0 && tasks[1] + tasks[2] == PvmOutOfRes + PvmBadMsg);
    receive_number(tasks[0], 0);
    send_number(tasks[0], 0, 3);
}

static void spawn(void)
{
    const int client = take_office("spawn_client"), host = host_named("node-2");
    pvm_recv(client, SM_SPAWN);
    REQUIRE_TEXT(take_text(), "wanted");
    REQUIRE_EQUAL(take(), PvmTaskArch);
    REQUIRE_TEXT(take_text(), "ARCH");
    REQUIRE_EQUAL(take(), 3);
    REQUIRE_EQUAL(take(), 2);
    REQUIRE_TEXT(take_text(), "wanted");
    REQUIRE_TEXT(take_text(), "word");
    for (int i = 0; i < SINK_FIELDS + 1; i++)
        REQUIRE_EQUAL(take(), 0);

    const int task = execute(TIDPVMD | host, client, words[0], 1);
    REQUIRE_EQUAL(pvm_tidtohost(task), host);
    pvm_initsend(PvmDataDefault);
    pvm_pkint((int[]){3, PvmOutOfRes, task + 100, task}, 4, 1);
    pvm_send(client, SM_SPAWN);
    for (int i = 0; i < 2; i++) {
        const int ended = receive_number(-1, SM_TASKX), status = take();
        REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == (ended == task ? 3 : 0));
    }
}

static void validation(void)
{
    const int host = host_named("node-1"), self = pvm_mytid();
    pvm_setopt(PvmResvTids, 1);
    REQUIRE_EQUAL(execute(host, self, words[0], 1), PvmDenied);
    send_number(host, SM_ADD, 0);
    REQUIRE_EQUAL(receive_number(host, SM_ADDACK), PvmDenied);
    send_number(host, SM_HANDOFF, self);
    REQUIRE_EQUAL(receive_number(host, SM_HANDOFF), PvmDenied);

    take_office(NULL);
    REQUIRE_EQUAL(execute(host + 50, self, words[0], 1), PvmNoHost);
    REQUIRE_EQUAL(execute(host, self + 50, words[0], 1), PvmBadParam);
    REQUIRE_EQUAL(execute(host, self, "absent", 1), PvmNoFile);
    REQUIRE_EQUAL(execute(host, self, words[0], -4), PvmBadParam);
    pvm_delhosts((char *[]){"node-1"}, 1, NULL);
    REQUIRE_EQUAL(execute(host, self, words[0], 1), PvmNoHost);
    send_number(TIDPVMD, SM_EXEC, self);
    REQUIRE(receive_number(-1, SM_EXECACK) == 1 && take() == PvmBadMsg);
    send_number(TIDPVMD, SM_ADD, 1000);
    REQUIRE_EQUAL(receive_number(-1, SM_ADDACK), PvmBadMsg);
    send_number(TIDPVMD, SM_HANDOFF, self + 50);
    REQUIRE_EQUAL(receive_number(-1, SM_HANDOFF), PvmNoTask);
    REQUIRE_EQUAL(pvm_send(TIDPVMD, SM_CONFIG), PvmBadParam);
}

/* SM_ADDHOST, SM_ADD, SM_ADDACK, SM_DELHOST and SM_HOSTX */

static void hosts_client(void)
{
    int result;
    REQUIRE(pvm_addhosts((char *[]){"node-4"}, 1, &result) == 1 && result > 0);
    REQUIRE_EQUAL(pvm_mstat("node-4"), PvmOk);
    REQUIRE(pvm_delhosts((char *[]){"node-4"}, 1, &result) == 1 && result == PvmOk);
    REQUIRE_EQUAL(pvm_mstat("node-4"), PvmNoHost);
}

static void hosts(void)
{
    const int client = take_office("hosts_client");
    pvm_setsbuf(pvm_recv(client, SM_ADDHOST));
    REQUIRE_EQUAL(pvm_mstat("node-4"), PvmNoHost);
    pvm_send(TIDPVMD, SM_ADD);
    REQUIRE(receive_number(-1, SM_ADDACK) == 1 && take() == 1);
    const int host = take();
    REQUIRE_TEXT(take_text(), "node-4");
    pvm_setsbuf(pvm_getrbuf());
    pvm_send(client, SM_ADDHOST);

    REQUIRE_EQUAL(receive_number(client, SM_DELHOST), 1);
    REQUIRE_TEXT(take_text(), "node-4");
    const int victim = spawn_lingerer("node-4");
    pvm_delhosts((char *[]){"node-4"}, 1, NULL);
    REQUIRE_EQUAL(receive_number(-1, SM_HOSTX), host);
    REQUIRE_EQUAL(WTERMSIG(await_exit(victim)), SIGKILL);
    pvm_psend(client, SM_DELHOST, (int[]){1, PvmOk}, 2, PVM_INT);
    REQUIRE_EQUAL(await_exit(client), 0);
}

/* With a crash of node-2. */
static void crash(void)
{
    take_office(NULL);
    const int host = host_named("node-2"), victim = spawn_lingerer("node-2");
    REQUIRE(pvm_trecv(-1, SM_HOSTX, &(struct timeval){10, 0}) > 0 && take() == host);
    REQUIRE_EQUAL(WTERMSIG(await_exit(victim)), SIGKILL);
    REQUIRE_EQUAL(execute(host, 0, words[0], 1), PvmNoHost);
}

/* SM_CONFIG, SM_TASK and SM_NOTIFY */

static void lists_client(void)
{
    REQUIRE_EQUAL(host_named("imagined"), 77);
    REQUIRE_EQUAL(pvm_config(NULL, NULL, NULL), PvmBadMsg);
    int count;
    struct pvmtaskinfo *tasks;
    REQUIRE(pvm_tasks(pvm_parent(), &count, &tasks) == PvmOk && count == 1);
    REQUIRE(tasks->ti_tid == 1 && tasks->ti_ptid == 2 && tasks->ti_host == 3 && tasks->ti_pid == 5);
    REQUIRE_TEXT(tasks->ti_a_out, "program");
    pvm_notify(PvmTaskExit, TAG, 1, (int[]){pvm_mytid()});
    REQUIRE_EQUAL(receive_number(pvm_parent(), TAG), 42);
}

static void lists(void)
{
    const int client = take_office("lists_client");
    for (int claimed = 1; claimed <= 2; claimed++) {
        pvm_recv(client, SM_CONFIG);
        pvm_initsend(PvmDataDefault);
        put(claimed);
        put(1);
        put_host(77, "imagined");
        pvm_send(client, SM_CONFIG);
    }
    REQUIRE_EQUAL(receive_number(client, SM_TASK), pvm_mytid());
    pvm_initsend(PvmDataDefault);
    pvm_pkint((int[]){PvmOk, 1, 2, 3, 4}, 5, 1);
    pvm_pkstr("program");
    put(5);
    pvm_send(client, SM_TASK);

    REQUIRE_EQUAL(receive_number(client, SM_NOTIFY), PvmTaskExit);
    REQUIRE_EQUAL(take(), PvmBaseContext);
    REQUIRE_EQUAL(take(), TAG);
    REQUIRE_EQUAL(take(), 1);
    REQUIRE_EQUAL(take(), client);
    send_number(client, TAG, 42);
    REQUIRE_EQUAL(await_exit(client), 0);
}

/* SM_SCHED and SM_HANDOFF */

static void asker(void)
{
    REQUIRE_EQUAL(pvm_config(NULL, NULL, NULL), PvmAlready);
}

static void successor(void)
{
    pvm_setopt(PvmResvTids, 1);
    REQUIRE_EQUAL(pvm_reg_rm(NULL), PvmDenied);
    REQUIRE_EQUAL(pvm_reg_rm(NULL), pvm_parent());
    int waiter;
    pvm_bufinfo(pvm_recv(-1, SM_CONFIG), NULL, NULL, &waiter);
    send_number(waiter, SM_CONFIG, PvmAlready);
    REQUIRE_EQUAL(await_exit(waiter), 0);
    send_number(pvm_parent(), TAG, 0);
}

static void handoff(void)
{
    const int heir = take_office("successor"), host = host_named("node-1");
    pvm_recv(heir, SM_SCHED);
    send_number(heir, SM_SCHED, PvmDenied);
    pvm_recv(heir, SM_SCHED);
    spawn_part("asker", NULL);
    pvm_trecv(-1, TAG,
              &(struct timeval){0, 100000}); /* it passes whether or not the request has come by then */
    for (int i = 0; i < 2; i++) {
        send_number(host - i, SM_HANDOFF, heir);
        REQUIRE_EQUAL(receive_number(host - i, SM_HANDOFF), heir);
    }
    REQUIRE_EQUAL(execute(host, 0, words[0], 1), PvmDenied);
    pvm_initsend(PvmDataDefault);
    put(pvm_mytid());
    put_host(host, "node-1");
    pvm_send(heir, SM_SCHED);
    receive_number(heir, TAG);
}

/* The manager's death */

static void doomed(void)
{
    take_office(NULL);
    send_number(pvm_parent(), TAG, 0);
    pvm_recv(-1, SM_SPAWN);
    pvm_kill(pvm_mytid());
    pvm_recv(-1, TAG);
}

static void death(void)
{
    int manager = spawn_part("doomed", "node-1"), task;
    receive_number(manager, TAG);
    pvm_notify(PvmTaskExit, TAG, 1, &manager);
    REQUIRE(pvm_spawn(words[0], NULL, 0, NULL, 1, &task) == PvmSysErr && task == PvmSysErr);
    REQUIRE_EQUAL(receive_number(-1, TAG), manager);
    send_number(spawn_lingerer(NULL), 0, 0);
    take_office(NULL);
}

int main(int argc, char **argv)
{
    (void)argc;
    return play(argv, (const struct part[]){{"spawn", spawn},
                                            {"spawn_client", spawn_client},
                                            {"validation", validation},
                                            {"hosts", hosts},
                                            {"hosts_client", hosts_client},
                                            {"crash", crash},
                                            {"lists", lists},
                                            {"lists_client", lists_client},
                                            {"handoff", handoff},
                                            {"successor", successor},
                                            {"asker", asker},
                                            {"death", death},
                                            {"doomed", doomed},
                                            {"linger", linger}});
}
