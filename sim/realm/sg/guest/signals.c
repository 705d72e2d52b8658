/* A fault ends the rank that made it, as it would a process. */
#include "realm/sg/guest/internal.h"

#include <signal.h>

enum { HANDLER_STACK_SIZE = 256 * 1024 };

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};

static void on_fault(int number)
{
    if (dp_running_guest)
        dp_guest_abandon(dp_running_guest, (struct dp_ending){.by_signal = true, .code = number});
    signal(number, SIG_DFL);
    raise(number);
}

void dp_signals_catch(struct dp_guests *guests)
{
    (void)guests;
    const stack_t stack = {.ss_sp = dp_alloc(NULL, HANDLER_STACK_SIZE), .ss_size = HANDLER_STACK_SIZE};
    sigaltstack(&stack, NULL);
    const struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_ONSTACK | SA_NODEFER};
    for (size_t i = 0; i < DP_COUNT_OF(fault_signals); i++)
        sigaction(fault_signals[i], &action, NULL);
}
