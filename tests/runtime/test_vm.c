#include "support/harness.h"

#include <signal.h>
#include <unistd.h>

/* A job's own memory is over 4 KiB, so even the brief run would pass this if each were kept. */
#ifdef __SANITIZE_ADDRESS__
enum { LEAK_LIMIT_KIB = 4096 }; /* the sanitizer keeps records; its own leak check stands in */
#else
enum { LEAK_LIMIT_KIB = 128 };
#endif

/* The VM lasts as long as the command that follows, whatever becomes of that. */
#define WITH_VM                                                                                \
    "doppel vm start --nodes 2 --report-uri uri & vm=$!; trap 'kill -9 $vm 2>/dev/null' EXIT;" \
    "until [ -s uri ]; do sleep 0.01; done;"
#define LINGER "\"$PROGRAMS/misbehave\" linger"
#define AWAIT_LINES(file, count) "until [ $(wc -l <" file ") -ge " #count " ]; do sleep 0.01; done;"
#define SLOTS_USED "doppel vm ps uri | awk '/^node-/ { used += $3 } END { print used }';"

static void a_job_keeps_its_own_surroundings(void **state)
{
    (void)state;
    const struct result result = run(
        WITH_VM
        "mkdir inner; cd inner; echo typed | WORD=mine doppel run --vm $(cat ../uri) -n 1 --report r.json "
        "sh -c 'cat; echo $WORD $(basename $PWD); echo oops >&2; exit 5'; echo status $?;"
        "doppel run --vm file:../uri -n 4 \"$SHIPPED/halo\" 20 1024 | head -n 1;"
        "doppel vm stop ../uri && wait $vm");
    assert_status(result, 0);
    assert_string_equal(result.out, "typed\nmine inner\nstatus 5\ndigest 68d9e3ee8f008604\n");
    assert_contains(result.err, "oops\ndoppel: rank 0 on node-0: exited with status 5");
    assert_int_equal(json_number_at("inner/r.json", "exit_status"), 5);
}

static void jobs_run_side_by_side_and_end_apart(void **state)
{
    (void)state;
    const struct result result = run(
        WITH_VM ": >a; : >b; doppel run --vm uri -n 2 " LINGER " >a & a=$!; doppel run --vm uri -n 3 " LINGER
                " >b & b=$!;" AWAIT_LINES("a", 2) AWAIT_LINES("b", 3) SLOTS_USED
        "doppel vm ps --vm uri | grep -c registered; kill -TERM $a; wait $a; echo $?;" SLOTS_USED
        "kill -9 $b; while doppel vm ps uri | grep -q misbehave; do sleep 0.01; done;" SLOTS_USED);
    assert_string_equal(result.out, text("5\n2\n%d\n3\n0\n", 128 + SIGTERM));
}

static void stopping_ends_the_jobs(void **state)
{
    (void)state;
    const struct result result =
        run(WITH_VM ": >a; doppel run --vm uri -n 2 " LINGER " >a & a=$!;" AWAIT_LINES(
            "a", 2) "doppel vm stop uri; echo $?; wait $a; echo $?; wait $vm; doppel vm ps uri");
    assert_string_equal(result.out, text("0\n%d\n", 128 + SIGTERM));
    assert_status(result, 2);
    assert_contains(result.err, "no VM answers");
}

static void output_that_nobody_reads_holds_up_no_other_job(void **state)
{
    (void)state;
    /* The readers start only once the endless job has timed out and another has come and gone. */
    const struct result result =
        run(WITH_VM "late() { until [ -e go ]; do sleep 0.01; done; grep -v notice | sort | uniq -c; };"
                    "job() { doppel run --vm uri \"$@\"; }; : >loud;"
                    "job -n 2 sh -c 'yes line | head -n 100000; echo end >&2' 2>&1 | late >long & long=$!;"
                    "job -n 1 --tag-output sh -c 'yes x | head -n 20000' | late >short & short=$!;"
                    "job -n 1 --timeout 0.2 yes 2>loud | late >/dev/null & loud=$!;"
                    "until grep -q timeout loud; do sleep 0.01; done; job -n 1 echo free; touch go;"
                    "wait $long $short $loud; sed 's/^ *//; s/ .*:/ /' long short");
    assert_string_equal(result.out, "free\n2 end\n200000 line\n20000 x\n");
}

static void a_job_chooses_among_the_slots_of_the_vm(void **state)
{
    (void)state;
    const char *descriptions[] = {"--slots 3,2", "--host node-0:3,node-1:2", "--hostfile hosts"};
    write_file("hosts", "node-0 slots=3\nnode-1 slots=2\n");
    for (size_t i = 0; i < sizeof descriptions / sizeof *descriptions; i++) {
        const struct result result = run(
            "uri=$(doppel vm start %s -x A=vm -x B=vm --daemonize); trap 'doppel vm stop $uri' EXIT; cd /;"
            "doppel vm ps $uri | awk '/^node-/ { print $2 }';"
            "for own in '' '--host node-1:1' '--host node-1:9' '--nodes 1' '--slots 9,1' '--host node-1 -n "
            "3'; do "
            "doppel run --vm $uri $own echo | wc -l; done; A=own doppel run --vm $uri -n 1 -x B=job sh -c "
            "'echo $A $B'",
            descriptions[i]);
        assert_string_equal(result.out, "3\n2\n5\n1\n2\n3\n4\n0\nvm job\n");
        assert_contains(result.err, "not enough slots: node-1 has 2");
    }
}

static void suspending_a_client_suspends_its_job(void **state)
{
    (void)state;
    assert_status(
        run(WITH_VM ": >a; doppel run --vm uri -n 1 sh -c 'echo $$; exec sleep 60' >a & a=$!;" AWAIT_LINES(
            "a", 1) "is_stopped() { grep -q '^State:.T' /proc/$1/status; }; kill -TSTP $a;"
                    "until is_stopped $(cat a) && is_stopped $a; do sleep 0.01; done; kill -CONT $a;"
                    "while is_stopped $(cat a); do sleep 0.01; done; kill $a; wait $a"),
        128 + SIGTERM);
}

static void many_jobs_leak_nothing(void **state)
{
    (void)state;
    /* Each round is a job that completes, one that fails and one that is refused. Freed memory must come back
     * at once for its size to tell. The VM may close a client's descriptors just after the client ends. */
    const struct result result =
        run("export ASAN_OPTIONS=quarantine_size_mb=0:thread_local_quarantine_size_kb=0;" WITH_VM
            "rounds() { for i in $(seq $1); do doppel run --vm uri -n 2 \"$SHIPPED/halo\" 1 8;"
            "doppel run --vm uri -n 1 false; doppel run --vm uri -n 1 --fault 'kill rank=5 at=1' true; done "
            ">/dev/null 2>&1; };"
            "descriptors() { for i in $(seq 10); do ls /proc/$vm/fd | wc -l; sleep 0.03; done | sort -n | "
            "head -n 1; };"
            "usage() { " SLOTS_USED "descriptors; grep -c memfd /proc/$vm/maps; };"
            "memory() { awk '/^RssAnon/ { print $2 }' /proc/$vm/status; };"
            "rounds 5; usage >before; first=$(memory); rounds %d; usage >after; test $(($(memory) - first)) "
            "-lt %d",
            soak(20, 170), LEAK_LIMIT_KIB);
    assert_status(result, 0);
    assert_string_equal(read_file("after"), read_file("before"));
    assert_int_equal(read_file("after")[0], '0');
}

static void only_the_owner_is_admitted(void **state)
{
    (void)state;
    if (geteuid() != 0)
        skip_because("only root can become another user");
    if (run("setpriv --reuid 65534 doppel --version").status != 0)
        skip_because("another user cannot run this build");
    const struct result result =
        run(WITH_VM "setpriv --reuid 65534 doppel vm stop $(cat uri); echo $?;" SLOTS_USED);
    assert_string_equal(result.out, "2\n0\n");
    assert_contains(result.err, "belongs to another user");
}

static void a_daemon_is_ready_when_its_command_returns(void **state)
{
    (void)state;
    assert_string_equal(
        run("uri=$(doppel vm start --daemonize); doppel run --vm $uri -n 1 echo hello; doppel vm stop $uri")
            .out,
        "hello\n");
}

static void bad_requests_are_refused(void **state)
{
    (void)state;
    assert_refused(run("doppel vm begin"), "start|ps|stop");
    assert_refused(run("doppel vm ps"), "give the VM's URI");
    assert_refused(run("doppel run --vm missing true"), "not a VM's URI");
    assert_refused(run("doppel vm start --report-uri no/such/file"), "cannot write");
    assert_refused(run("doppel vm start --nodes 3 --slots 1,2"), "2 counts for 3 nodes");
    assert_refused(run("doppel map --vm uri"), "does not ask a VM");
    assert_refused(run(WITH_VM "doppel run --vm uri --nodes 3 true"), "only 2 hosts");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_job_keeps_its_own_surroundings),
        TEST(jobs_run_side_by_side_and_end_apart),
        TEST(stopping_ends_the_jobs),
        TEST(many_jobs_leak_nothing),
        TEST(only_the_owner_is_admitted),
        TEST(a_daemon_is_ready_when_its_command_returns),
        TEST(bad_requests_are_refused),
        TEST(output_that_nobody_reads_holds_up_no_other_job),
        TEST(a_job_chooses_among_the_slots_of_the_vm),
        TEST(suspending_a_client_suspends_its_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
