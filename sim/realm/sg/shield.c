#include "realm/sg/shield.h"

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
} shield;

void dp_shield_tidy(struct dp_error *error)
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
        if (shield.outputs[i] >= 0) {
            dup2(shield.outputs[i], outputs[i]);
            close(shield.outputs[i]);
        }
    }
}

static void give_up(void)
{
    if (!shield.context)
        return;
    struct dp_error words = {0};
    if (pread(shield.capture, words.text, sizeof words.text - 1, 0) > 0)
        dp_shield_tidy(&words);
    const bool are_helpful =
        words.text[0] && !strstr(words.text, "Segmentation fault") && !strstr(words.text, "Access violation");
    restore_outputs();
    dp_say("%s: %s", shield.context, are_helpful ? words.text : shield.fallback);
    if (shield.litter)
        dp_remove_tree(shield.litter);
    _exit(DP_EXIT_USAGE);
}

static void on_signal(int signal)
{
    (void)signal;
    give_up();
}

void dp_shield_raise(const char *context, const char *fallback, const char *litter)
{
    shield.context = context;
    shield.fallback = fallback;
    shield.litter = litter;
    if (!shield.watches_exit)
        shield.watches_exit = atexit(give_up) == 0;

    shield.capture = memfd_create("simgrid", MFD_CLOEXEC);
    for (size_t i = 0; i < DP_COUNT_OF(outputs); i++) {
        shield.outputs[i] = fcntl(outputs[i], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (shield.outputs[i] >= 0 && shield.capture >= 0)
            dup2(shield.capture, outputs[i]);
    }

    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < DP_COUNT_OF(signals); i++)
        sigaction(signals[i], signals[i] == SIGINT ? NULL : &action, &shield.actions[i]);
    sigaltstack(NULL, &shield.signal_stack);
}

void dp_shield_lower(void)
{
    sigaltstack(&shield.signal_stack, NULL);
    for (size_t i = 0; i < DP_COUNT_OF(signals); i++)
        sigaction(signals[i], &shield.actions[i], NULL);
    restore_outputs();
    if (shield.capture >= 0)
        close(shield.capture);
    shield.context = NULL;
}
