/* PVM's calls with no resource manager, as one rank on three nodes. */
#include "pvm_rig.h"

enum { TAG = 7, LARGE = 1 << 18 };

static void echo(void)
{
    int tag;
    const int message = pvm_recv(pvm_parent(), -1);
    pvm_bufinfo(message, NULL, &tag, NULL);
    pvm_setsbuf(message);
    pvm_send(pvm_parent(), tag);
}

static void packing(void)
{
    const int task = spawn_part("echo", NULL);
    static long large[LARGE];
    for (int i = 0; i < LARGE; i++)
        large[i] = i;
    short shorts[] = {1, 2, 3, 4, 5};
    double pairs[] = {1, 2, 0, 0, 3, 4};
    pvm_initsend(PvmDataInPlace);
    pvm_pkshort(shorts, 3, 2);
    pvm_pkstr("text");
    pvm_pkdcplx(pairs, 2, 2);
    pvm_pklong(large, LARGE, 1);
    shorts[4] = 9;
    REQUIRE_EQUAL(pvm_mcast((int[]){task, pvm_mytid(), task}, 3, TAG), PvmOk);

    int probed, tag, sender;
    while ((probed = pvm_probe(-1, TAG)) == 0)
        continue;
    REQUIRE_EQUAL(pvm_recv(-1, -1), probed);
    pvm_bufinfo(probed, NULL, &tag, &sender);
    REQUIRE(tag == TAG && sender == task);
    pvm_upkshort(shorts, 3, 1);
    REQUIRE(shorts[0] == 1 && shorts[1] == 3 && shorts[2] == 9);
    REQUIRE_TEXT(take_text(), "text");
    pvm_upkdcplx(pairs, 2, 1);
    REQUIRE(pairs[1] == 2 && pairs[2] == 3 && pairs[3] == 4);
    memset(large, 0, sizeof large);
    pvm_upklong(large, LARGE, 1);
    REQUIRE_EQUAL(large[LARGE - 1], LARGE - 1);
    REQUIRE_EQUAL(pvm_upkint(&tag, 1, 1), PvmNoData);
    REQUIRE_EQUAL(pvm_trecv(-1, -1, &(struct timeval){0, 1000}), 0);

    int two[2] = {0}, length;
    pvm_psend(pvm_mytid(), TAG, (int[]){4, 5, 6}, 3, PVM_INT);
    REQUIRE_EQUAL(pvm_precv(-1, TAG, two, 2, PVM_INT, NULL, NULL, &length), PvmOk);
    REQUIRE(two[1] == 5 && length == 3 * sizeof(int));
}

static void misuse(void)
{
    int task;
    REQUIRE_EQUAL(pvm_upkint(&task, 1, 1), PvmNoBuf);
    REQUIRE_EQUAL(pvm_pkint(&task, -1, 1), PvmBadParam);
    REQUIRE_EQUAL(pvm_initsend(9), PvmBadParam);
    REQUIRE_EQUAL(pvm_freebuf(99), PvmNoSuchBuf);
    REQUIRE_EQUAL(pvm_send(pvm_mytid(), SM_EXEC), PvmBadParam);
    REQUIRE_EQUAL(pvm_send(pvm_mytid() + 5, TAG), PvmNoTask);
    REQUIRE_EQUAL(pvm_recv(PvmNoParent, TAG), PvmBadParam);
    REQUIRE_EQUAL(pvm_setopt(99, 0), PvmBadParam);
    REQUIRE_EQUAL(pvm_setopt(PvmRoute, PvmRouteDirect), PvmAllowDirect);
    REQUIRE_EQUAL(pvm_notify(PvmTaskExit, TAG, 1, (int[]){-1}), PvmBadParam);
    REQUIRE_EQUAL(pvm_spawn(words[0], NULL, 0, NULL, 0, &task), PvmBadParam);
    REQUIRE(pvm_spawn("absent", NULL, 0, NULL, 1, &task) == 0 && task == PvmNoFile);
    REQUIRE(pvm_spawn(words[0], NULL, PvmTaskHost, "node-7", 1, &task) == 0 && task == PvmNoHost);
    REQUIRE(pvm_spawn(words[0], NULL, PvmTaskArch, "CRAY", 1, &task) == 0 && task == PvmNoHost);
}

static void introduce(void)
{
    int *siblings;
    REQUIRE(strcmp(words[2], "") == 0 && strcmp(words[3], "3:a b") == 0 && !words[4]);
    pvm_initsend(PvmDataDefault);
    put(pvm_siblings(&siblings));
    put(siblings[0]);
    pvm_send(pvm_parent(), TAG);
}

static void placing(void)
{
    const int hosts[] = {host_named("node-0"), host_named("node-1"), host_named("node-2")};
    char *arguments[] = {"introduce", "", "3:a b", NULL};
    int tasks[9];
    REQUIRE_EQUAL(pvm_spawn(words[0], arguments, 0, NULL, 4, tasks), 4);
    REQUIRE_EQUAL(pvm_spawn(words[0], arguments, 0, NULL, 1, tasks + 4), 1);
    REQUIRE_EQUAL(pvm_spawn(words[0], arguments, PvmTaskHost | PvmHostCompl, "node-1", 4, tasks + 5), 4);
    const int expected[] = {1, 2, 0, 1, 2, 0, 2, 0, 2};
    for (int i = 0; i < 9; i++) {
        REQUIRE_EQUAL(pvm_tidtohost(tasks[i]), hosts[expected[i]]);
        REQUIRE_EQUAL(receive_number(tasks[i], TAG), i == 4 ? 1 : 4);
        REQUIRE_EQUAL(take(), tasks[i < 4 ? 0 : i == 4 ? 4 : 5]);
    }
}

static void exits(void)
{
    const int tasks[] = {spawn_lingerer("node-1"), spawn_lingerer("node-2")};
    int count;
    struct pvmtaskinfo *listed;
    REQUIRE(pvm_tasks(0, &count, &listed) == PvmOk && count == 3);
    REQUIRE(pvm_tasks(host_named("node-2"), &count, &listed) == PvmOk && count == 1);
    REQUIRE(listed->ti_tid == tasks[1] && listed->ti_ptid == pvm_mytid());
    REQUIRE_TEXT(listed->ti_a_out, "pvm_calls");

    pvm_notify(PvmTaskExit, TAG, 2, tasks);
    pvm_notify(PvmTaskExit, TAG + 1, 1, tasks);
    pvm_notify(PvmTaskExit | PvmNotifyCancel, TAG + 1, 1, tasks);
    REQUIRE_EQUAL(receive_number(-1, -1), tasks[0]);
    REQUIRE_EQUAL(pvm_pstat(tasks[0]), PvmOk);
    pvm_kill(tasks[1]);
    REQUIRE_EQUAL(receive_number(-1, TAG), tasks[1]);
    send_number(tasks[0], 0, 3);
    REQUIRE_EQUAL(receive_number(-1, TAG), tasks[0]);
    REQUIRE_EQUAL(pvm_pstat(tasks[0]), PvmNoTask);
    REQUIRE_EQUAL(pvm_tasks(tasks[0], &count, &listed), PvmNoTask);
    send_number(tasks[0], 0, 0);
    pvm_notify(PvmTaskExit, TAG, 1, tasks);
    REQUIRE_EQUAL(receive_number(-1, -1), tasks[0]);
    REQUIRE_EQUAL(pvm_nrecv(-1, -1), 0);
}

static void hosts(void)
{
    int results[3];
    pvm_notify(PvmHostAdd, TAG, 1, NULL);
    REQUIRE_EQUAL(pvm_addhosts((char *[]){"node-1", "node-5", "nowhere"}, 3, results), 1);
    const int added = host_named("node-5");
    REQUIRE(results[0] == PvmDupHost && results[1] == added && results[2] == PvmNoHost);
    REQUIRE(receive_number(-1, TAG) == 1 && take() == added);

    const int task = spawn_lingerer("node-5");
    pvm_notify(PvmHostDelete, TAG + 1, 1, &added);
    pvm_notify(PvmTaskExit, TAG + 2, 1, &task);
    REQUIRE_EQUAL(pvm_delhosts((char *[]){"node-0", "node-5", "node-6"}, 3, results), 1);
    REQUIRE(results[0] == PvmBadParam && results[1] == PvmOk && results[2] == PvmNoHost);
    REQUIRE_EQUAL(receive_number(-1, TAG + 1), added);
    REQUIRE_EQUAL(receive_number(-1, TAG + 2), task);
    REQUIRE_EQUAL(pvm_mstat("node-5"), PvmNoHost);

    REQUIRE(pvm_addhosts((char *[]){"node-5"}, 1, results) == 1 && results[0] == added);
    send_number(spawn_lingerer("node-5"), 0, 0);
    REQUIRE_EQUAL(pvm_nrecv(-1, TAG), 0);
}

static void halting(void)
{
    spawn_lingerer(NULL);
    pvm_halt();
}

int main(int argc, char **argv)
{
    (void)argc;
    return play(argv, (const struct part[]){{"packing", packing},
                                            {"misuse", misuse},
                                            {"placing", placing},
                                            {"exits", exits},
                                            {"hosts", hosts},
                                            {"halting", halting},
                                            {"echo", echo},
                                            {"introduce", introduce},
                                            {"linger", linger}});
}
