/* A rank's signals: those that it sends itself, and its faults. Its handlers are never really installed, so
 * a signal from outside goes to the simulator. */
#include "realm/sg/rank/internal.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { HANDLER_STACK_SIZE = 256 * 1024 };

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};

static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP};
static struct sigaction before_interrupts[SIGTERM + 1];

/* A rank that faults may have damaged the heap, so that the simulator faults in turn and cannot name it. */
static struct {
    int rank, signal;
} first_fault;

static struct sigaction *action_of(struct dp_sim_rank *sim_rank, int number)
{
    return dp_map_get(&sim_rank->signal_actions, (uint64_t)number);
}

static bool is_harmless(int number)
{
    return number == 0 || number == SIGCHLD || number == SIGCONT || number == SIGURG || number == SIGWINCH;
}

static _Noreturn void end_by(struct dp_sim_rank *sim_rank, int number)
{
    dp_sim_rank_abandon(sim_rank, (struct dp_ending){.by_signal = true, .code = number});
}

/* False if the rank has no handler. */
static bool run_handler(struct dp_sim_rank *sim_rank, siginfo_t *details, void *context)
{
    struct sigaction *installed = action_of(sim_rank, details->si_signo);
    if (!installed || installed->sa_handler == SIG_DFL || installed->sa_handler == SIG_IGN)
        return false;
    const struct sigaction action = *installed;
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        installed->sa_handler = SIG_DFL;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(details->si_signo, details, context);
    else
        action.sa_handler(details->si_signo);
    return true;
}

bool dp_signals_deliver(struct dp_sim_rank *sim_rank, int number)
{
    siginfo_t details = {.si_signo = number, .si_code = SI_USER};
    if (run_handler(sim_rank, &details, NULL))
        return true;
    const struct sigaction *action = action_of(sim_rank, number);
    if (!is_harmless(number) && !(action && action->sa_handler == SIG_IGN))
        end_by(sim_rank, number);
    return false;
}

static void on_fault(int number, siginfo_t *details, void *context)
{
    struct dp_sim_rank *sim_rank = dp_running_sim_rank;
    const bool is_from_outside = details->si_code <= 0 && details->si_pid != getpid();
    if (sim_rank && !is_from_outside) {
        if (run_handler(sim_rank, details, context) && number != SIGABRT)
            return;
        if (!first_fault.signal) {
            first_fault.rank = sim_rank->process->rank;
            first_fault.signal = number;
        }
        sim_rank->sim_ranks->reclaims_memory = false;
        end_by(sim_rank, number);
    }
    dp_console_rescue();
    if (first_fault.signal) {
        dp_say("rank %d was ended by signal %d (%s), and took the simulator with it", first_fault.rank,
               first_fault.signal, sigdescr_np(first_fault.signal));
        _exit(DP_EXIT_SIGNAL_BASE + first_fault.signal);
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void on_interrupt(int number)
{
    dp_console_rescue();
    sigaction(number, &before_interrupts[number], NULL);
    raise(number);
}

void dp_signals_catch(void)
{
    static char handler_stack[HANDLER_STACK_SIZE];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);

    /* The handler leaves by a jump that restores no mask. */
    const struct sigaction action = {.sa_sigaction = on_fault,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (size_t i = 0; i < DP_COUNT_OF(fault_signals); i++)
        sigaction(fault_signals[i], &action, NULL);
    for (size_t i = 0; i < DP_COUNT_OF(interrupts); i++) {
        struct sigaction *before = &before_interrupts[interrupts[i]];
        if (sigaction(interrupts[i], NULL, before) == 0 && before->sa_handler != SIG_IGN)
            sigaction(interrupts[i], &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    }
}

static int invalid(void)
{
    errno = EINVAL;
    return -1;
}

static int wrap_sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
    if (number <= 0 || number >= NSIG || (action && (number == SIGKILL || number == SIGSTOP)))
        return invalid();
    struct dp_sim_rank *sim_rank = dp_running_sim_rank;
    struct sigaction *installed = action_of(sim_rank, number);
    if (!installed) {
        installed = DP_NEW(&sim_rank->heap, struct sigaction);
        dp_map_put(&sim_rank->signal_actions, (uint64_t)number, installed);
    }
    const struct sigaction old = *installed;
    if (action)
        *installed = *action;
    if (previous)
        *previous = old;
    return 0;
}

static sighandler_t install(int number, struct sigaction action)
{
    return wrap_sigaction(number, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
}

static sighandler_t wrap_signal(int number, sighandler_t handler)
{
    return install(number, (struct sigaction){.sa_handler = handler});
}

static sighandler_t wrap_signal_once(int number, sighandler_t handler)
{
    return install(number, (struct sigaction){.sa_handler = handler, .sa_flags = (int)SA_RESETHAND});
}

/* Faults are raised for real, so that a debugger stops on them. */
static int wrap_raise(int number)
{
    if (number < 0 || number >= NSIG)
        return invalid();
    for (size_t i = 0; i < DP_COUNT_OF(fault_signals); i++)
        if (number == fault_signals[i] && !action_of(dp_running_sim_rank, number))
            return raise(number);
    dp_signals_deliver(dp_running_sim_rank, number);
    return 0;
}

static int wrap_kill(pid_t process, int number)
{
    return process == 0 || process == dp_identity_process_id() ? wrap_raise(number) : kill(process, number);
}

/* The real one stays in place. */
static int wrap_sigaltstack(const stack_t *stack, stack_t *previous)
{
    (void)stack;
    return sigaltstack(NULL, previous);
}

const struct dp_redirect dp_signal_redirects[] = {
    DP_REDIRECT("sigaction", wrap_sigaction),
    DP_REDIRECT("signal", wrap_signal),
    DP_REDIRECT("__sysv_signal", wrap_signal_once),
    DP_REDIRECT("raise", wrap_raise),
    DP_REDIRECT("kill", wrap_kill),
    DP_REDIRECT("sigaltstack", wrap_sigaltstack),
    {0},
};
