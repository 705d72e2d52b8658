#include "realm/sg/abort_trap.h"

#include "base/os/files.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const int signals[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGINT};
static const int outputs[] = {STDOUT_FILENO, STDERR_FILENO};

/* A global, because signal and exit handlers take no argument. */
static struct {
    const char *context, *fallback; /* null while it is down */
    const char *litter;
    bool watches_exit;
    int capture, outputs[DP_COUNT_OF(outputs)];
    struct sigaction actions[DP_COUNT_OF(signals)];
    stack_t signal_stack;
} abort_trap;

void dp_abort_trap_tidy(struct dp_error *error)
{
    const char *start = error->text + strspn(error->text, " \n");
    size_t length = strcspn(start, "\n");
    while (length > 0 && strchr(" .!:", start[length - 1]))
        length--;
    memmove(error->text, start, length);
    error->text[length] = '\0';
}

static void restore_outputs(void)
{
    for (size_t i = 0; i < DP_COUNT_OF(outputs); i++) {
        if (abort_trap.outputs[i] >= 0) {
            dup2(abort_trap.outputs[i], outputs[i]);
            close(abort_trap.outputs[i]);
        }
    }
}

static void give_up(void)
{
    if (!abort_trap.context)
        return;
    struct dp_error words = {0};
    if (pread(abort_trap.capture, words.text, sizeof words.text - 1, 0) > 0)
        dp_abort_trap_tidy(&words);
    const bool are_helpful =
        words.text[0] && !strstr(words.text, "Segmentation fault") && !strstr(words.text, "Access violation");
    restore_outputs();
    dp_say("%s: %s", abort_trap.context, are_helpful ? words.text : abort_trap.fallback);
    if (abort_trap.litter)
        dp_remove_tree(abort_trap.litter);
    _exit(DP_EXIT_USAGE);
}

static void on_signal(int signal)
{
    (void)signal;
    give_up();
}

void dp_abort_trap_set(const char *context, const char *fallback, const char *litter)
{
    abort_trap.context = context;
    abort_trap.fallback = fallback;
    abort_trap.litter = litter;
    if (!abort_trap.watches_exit)
        abort_trap.watches_exit = atexit(give_up) == 0;

    abort_trap.capture = memfd_create("simgrid", MFD_CLOEXEC);
    for (size_t i = 0; i < DP_COUNT_OF(outputs); i++) {
        abort_trap.outputs[i] = fcntl(outputs[i], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (abort_trap.outputs[i] >= 0 && abort_trap.capture >= 0)
            dup2(abort_trap.capture, outputs[i]);
    }

    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < DP_COUNT_OF(signals); i++)
        sigaction(signals[i], signals[i] == SIGINT ? NULL : &action, &abort_trap.actions[i]);
    sigaltstack(NULL, &abort_trap.signal_stack);
}

void dp_abort_trap_clear(void)
{
    sigaltstack(&abort_trap.signal_stack, NULL);
    for (size_t i = 0; i < DP_COUNT_OF(signals); i++)
        sigaction(signals[i], &abort_trap.actions[i], NULL);
    restore_outputs();
    if (abort_trap.capture >= 0)
        close(abort_trap.capture);
    abort_trap.context = NULL;
}
