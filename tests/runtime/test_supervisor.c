/* The supervisor on a mock machine, which plays seeded tasks and delivers their events in any order that the
 * machine's contract allows. What the supervisor must conclude is worked out here, apart from it. */
#include "base/random.h"
#include "runtime/supervisor/supervisor.h"
#include "support/harness.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { HOSTS = 3, CORES = 2, JOBS = 3, MOST_TASKS = 256 };

enum step { JOIN, FENCE, LEAVE, ABORT, EXIT_WELL, EXIT_BADLY, DIE_BY_SIGKILL, CRASH };

/* The first is a good rank, and the second a program that never checks in. */
static const enum step lives[][5] = {
    {JOIN, FENCE, FENCE, LEAVE, EXIT_WELL},
    {EXIT_WELL},
    {JOIN, FENCE, FENCE, LEAVE, EXIT_BADLY},
    {JOIN, FENCE, EXIT_WELL},
    {JOIN, ABORT, EXIT_BADLY},
    {JOIN, FENCE, DIE_BY_SIGKILL},
    {EXIT_BADLY},
    {JOIN, CRASH},
};

struct job {
    struct dp_options options;
    bool is_plain, is_sound; /* none of its tasks checks in; none goes wrong */
    int started, living, incarnation, ends;
    int joined;
    int lowest_failure, its_status;
};

struct dp_task {
    void *owner;
    struct job *job;
    int rank;
    const enum step *next;
    bool is_blocked, is_killed, is_gone;
};

static struct {
    struct dp_machine machine;
    struct dp_supervisor *supervisor;
    struct dp_random random;
    double now, alarm;
    bool is_stopped;
    struct job jobs[JOBS];
    const struct dp_job *prepared;
    struct dp_task tasks[MOST_TASKS];
    int task_count;
} mock;

static bool one_in(uint64_t count)
{
    return dp_random_below(&mock.random, count) == 0;
}

static double mock_now(struct dp_machine *machine)
{
    (void)machine;
    return mock.now;
}

static bool mock_prepare(struct dp_machine *machine, const struct dp_job *job, const int *hosts,
                         struct dp_error *error)
{
    (void)machine, (void)hosts, (void)error;
    struct job *own = &mock.jobs[job->facts.id - 1];
    assert_int_equal(own->living, 0);
    assert_int_equal(job->facts.incarnation, own->incarnation++);
    own->started = own->joined = 0;
    own->lowest_failure = -1;
    mock.prepared = job;
    return true;
}

static struct dp_task *mock_start(struct dp_machine *machine, const struct dp_start *start,
                                  struct dp_error *error)
{
    (void)machine, (void)error;
    struct job *job = &mock.jobs[mock.prepared->facts.id - 1];
    assert_int_equal(start->rank, job->started++);
    assert_true(mock.task_count < MOST_TASKS);
    job->living++;
    const size_t life =
        !job->is_sound && one_in(3) ? dp_random_below(&mock.random, DP_COUNT_OF(lives)) : job->is_plain;
    mock.tasks[mock.task_count] =
        (struct dp_task){.owner = start->owner, .job = job, .rank = start->rank, .next = lives[life]};
    return &mock.tasks[mock.task_count++];
}

static void mock_signal(struct dp_machine *machine, struct dp_task *task, int signal)
{
    (void)machine;
    assert_false(task->is_gone);
    assert_false(task->job->is_sound);
    task->is_killed |= signal == SIGKILL;
}

static void mock_answer(struct dp_machine *machine, struct dp_task *task, const struct dp_control *answer)
{
    (void)machine;
    assert_int_equal(answer->kind, DP_CONTROL_FENCE);
    assert_true(task->is_blocked);
    task->is_blocked = false;
}

static void mock_crash(struct dp_machine *machine, int host)
{
    assert_in_range(host, 0, machine->host_count - 1);
}

static void mock_set_alarm(struct dp_machine *machine, double time)
{
    (void)machine;
    mock.alarm = time;
}

static void mock_stop(struct dp_machine *machine)
{
    (void)machine;
    assert_false(mock.is_stopped);
    mock.is_stopped = true;
}

static void mock_adopt(struct dp_machine *machine, struct dp_job_facts *facts)
{
    (void)machine;
    assert_int_not_equal(facts->id, 0);
}

static void mock_forget(struct dp_machine *machine, uint64_t job)
{
    (void)machine;
    assert_in_range(job, 1, JOBS);
}

static void note_failure(const struct dp_task *task, int status)
{
    struct job *job = task->job;
    if (!task->is_killed && (job->lowest_failure < 0 || task->rank < job->lowest_failure)) {
        job->lowest_failure = task->rank;
        job->its_status = status;
    }
}

static void end(struct dp_task *task, bool by_signal, int code)
{
    task->is_gone = true;
    task->job->living--;
    mock.machine.events->on_exit(mock.machine.supervisor, task->owner, (struct dp_ending){by_signal, code},
                                 &(struct dp_counters){0});
}

static void tell(struct dp_task *task, enum dp_control_kind kind, int status)
{
    mock.machine.events->on_control(mock.machine.supervisor, task->owner,
                                    &(struct dp_control){.kind = kind, .status = status, .text = ""});
}

/* A killed task may still get some way before it dies, as a real one can. */
static void take_step(struct dp_task *task)
{
    if (task->is_killed && (task->is_blocked || one_in(2))) {
        end(task, true, SIGKILL);
        return;
    }
    const enum step step = *task->next++;
    if (step == ABORT || step == EXIT_BADLY || step == CRASH)
        note_failure(task, step == CRASH ? 128 + SIGSEGV : 10 + task->rank);
    task->is_blocked = step == FENCE || step == ABORT;
    task->job->joined += step == JOIN;
    if (step <= ABORT)
        tell(task,
             (enum dp_control_kind[]){DP_CONTROL_JOINED, DP_CONTROL_FENCE, DP_CONTROL_LEFT,
                                      DP_CONTROL_ABORT}[step],
             10 + task->rank);
    else if (step == DIE_BY_SIGKILL || step == CRASH)
        end(task, true, step == CRASH ? SIGSEGV : SIGKILL);
    else
        end(task, false, step == EXIT_BADLY ? 10 + task->rank : 0);
}

static void check_tables(void)
{
    struct dp_text table = {0};
    dp_supervisor_describe(mock.supervisor, (const int[HOSTS]){CORES, CORES, CORES}, &table);
    assert_lacks(table.bytes, " -");
    int registered = 0, may_be_registered = 0;
    for (const struct job *job = mock.jobs; job < mock.jobs + JOBS; job++) {
        const bool all_joined = !job->ends && job->started > 0 && job->joined == job->started;
        registered += all_joined && job->is_sound;
        may_be_registered += all_joined;
    }
    assert_in_range(count_of(table.bytes, "registered"), registered, may_be_registered);
    if (mock.is_stopped)
        assert_int_equal(count_of(table.bytes, "    0\n"), HOSTS);
    dp_free(table.bytes);
}

static void mock_run(struct dp_machine *machine)
{
    while (!mock.is_stopped) {
        struct dp_task *ready[MOST_TASKS];
        uint64_t count = 0;
        for (struct dp_task *task = mock.tasks; task < mock.tasks + mock.task_count; task++)
            if (!task->is_gone && (task->is_killed || !task->is_blocked))
                ready[count++] = task;
        if (count == 0) {
            assert_true(mock.alarm < DP_FOREVER); /* or the supervisor would hang */
            mock.now = fmax(mock.now, mock.alarm);
        }
        if (count == 0 || (mock.alarm <= mock.now && one_in(2))) {
            mock.alarm = DP_FOREVER;
            machine->events->on_alarm(machine->supervisor);
        } else {
            mock.now += 0.01;
            take_step(ready[dp_random_below(&mock.random, count)]);
        }
        check_tables();
    }
}

static int outcomes_seen[DP_OUTCOME_REFUSED];

static void on_end(void *client, int status, const struct dp_report *report)
{
    struct job *job = client;
    assert_int_equal(job->ends++, 0);
    assert_int_equal(job->living, 0);
    assert_int_equal(report != NULL, job->incarnation > 0);
    if (!report)
        return;
    outcomes_seen[report->outcome]++;
    assert_int_equal(job->started, job->options.ranks);
    assert_int_equal(report->restarts, job->incarnation - 1);
    assert_true(report->restarts <= job->options.restarts);
    assert_int_equal(status == 0, report->outcome == DP_OUTCOME_COMPLETED);
    assert_int_equal(status == DP_EXIT_TIMEOUT, report->outcome == DP_OUTCOME_TIMEOUT);
    if (job->is_sound)
        assert_int_equal(status, 0);
    if (job->lowest_failure >= 0)
        assert_int_not_equal(status, 0);
    if ((status >= 10 && status < DP_EXIT_TIMEOUT) || status == 128 + SIGSEGV)
        assert_int_equal(status, job->its_status);
    const struct dp_time_parts *time = &report->time;
    assert_near(time->compute + time->communication + time->rework + time->downtime, report->makespan, 1e-9);
}

static void set(struct job *job, const char *name, const char *value)
{
    struct dp_error error;
    assert_true(dp_options_set(&job->options, dp_option_find(name, &error), value, &error));
}

static void submit(struct job *job, struct dp_heap *heap, int nowhere)
{
    *job = (struct job){.options = dp_options_default(heap), .is_plain = one_in(5), .is_sound = one_in(3)};
    dp_words_add(heap, &job->options.command, "mock", strlen("mock"));
    set(job, "platform", "mock");
    set(job, "n", dp_format(heap, "%d", 1 + (int)dp_random_below(&mock.random, 6)));
    set(job, "arrival", dp_format(heap, "%dms", (int)dp_random_below(&mock.random, 200)));
    if (!job->is_sound) {
        set(job, "restarts", one_in(2) ? "2" : "0");
        set(job, "downtime", one_in(2) ? "50ms" : "0");
        if (one_in(3))
            set(job, "timeout", dp_format(heap, "%dms", 1 + (int)dp_random_below(&mock.random, 400)));
        if (one_in(2))
            set(job, "fault",
                dp_format(heap, "kill rank=%d at=%dms", (int)dp_random_below(&mock.random, 2),
                          (int)dp_random_below(&mock.random, 300)));
    }
    struct dp_output_queue *output_queue = DP_NEW(heap, struct dp_output_queue);
    *output_queue = (struct dp_output_queue){.descriptor = nowhere, .waits = true};
    dp_supervisor_submit(
        mock.supervisor,
        &(struct dp_submission){
            .options = &job->options,
            .surroundings = {.input = -1, .output_queues = {NULL, output_queue, output_queue}},
            .on_end = on_end,
            .client = job});
}

static void the_invariants_hold_in_every_order(void **state)
{
    (void)state;
    static const struct dp_machine_ops ops = {.now = mock_now,
                                              .prepare = mock_prepare,
                                              .start = mock_start,
                                              .signal = mock_signal,
                                              .answer = mock_answer,
                                              .crash = mock_crash,
                                              .set_alarm = mock_set_alarm,
                                              .run = mock_run,
                                              .stop = mock_stop,
                                              .adopt = mock_adopt,
                                              .forget = mock_forget};
    static const struct dp_host hosts[HOSTS] = {
        {.name = "a", .cores = CORES}, {.name = "b", .cores = CORES}, {.name = "c", .cores = CORES}};
    const int nowhere = open("/dev/null", O_WRONLY);
    for (int seed = 0; seed < soak(1500, 100000); seed++) {
        struct dp_heap heap;
        dp_heap_init(&heap);
        memset(&mock, 0, sizeof mock);
        mock.machine = (struct dp_machine){.ops = &ops, .hosts = hosts, .host_count = HOSTS, .grace = 0.05};
        mock.random = dp_random_stream((uint64_t)seed, "events");
        mock.alarm = DP_FOREVER;
        mock.supervisor = dp_supervisor_open(&mock.machine, false);
        for (struct job *job = mock.jobs; job < mock.jobs + JOBS; job++)
            submit(job, &heap, nowhere);
        dp_supervisor_run(mock.supervisor);
        for (const struct job *job = mock.jobs; job < mock.jobs + JOBS; job++)
            assert_int_equal(job->ends, 1);
        dp_supervisor_close(mock.supervisor);
        dp_heap_release(&heap);
    }
    close(nowhere);
    assert_true(outcomes_seen[DP_OUTCOME_COMPLETED] && outcomes_seen[DP_OUTCOME_FAILED] &&
                outcomes_seen[DP_OUTCOME_TIMEOUT]);
}

static void no_event_undoes_an_ending(void **state)
{
    (void)state;
    for (int event = 0; event < DP_TASK_EVENT_COUNT; event++) {
        for (int from = DP_TASK_DYING; from < DP_TASK_STATE_COUNT; from++) {
            enum dp_task_state task = from;
            dp_task_advance(&task, event);
            assert_true((int)task == from || (from == DP_TASK_DYING && task == DP_TASK_KILLED));
        }
    }
    for (int event = 0; event < DP_JOB_EVENT_COUNT; event++) {
        enum dp_job_state ending = DP_JOB_ENDING, ended = DP_JOB_ENDED;
        assert_int_equal(dp_job_advance(&ending, event), event == DP_JOB_ALL_EXITED);
        assert_false(dp_job_advance(&ended, event));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(the_invariants_hold_in_every_order),
                                       cmocka_unit_test(no_event_undoes_an_ending)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
