#include "base/os/files.h"
#include "base/os/system.h"
#include "runtime/vm/vm.h"
#include "runtime/vm/wire.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { LARGEST_URI_FILE = 4096 };

static bool find_uri(const char *given, struct dp_text *uri, struct dp_error *error)
{
    const char *path = dp_has_prefix(given, "file:") ? given + strlen("file:") : given;
    if (dp_has_prefix(given, DP_VM_SCHEME))
        dp_text_print(uri, "%s", given);
    else if (!dp_read_file(path, LARGEST_URI_FILE, uri, error))
        return DP_FAIL_WITHIN(error, "'%s' is not a VM's URI", given);
    uri->bytes[strcspn(uri->bytes, " \t\r\n")] = '\0';
    return dp_has_prefix(uri->bytes, DP_VM_SCHEME) || DP_FAIL(error, "%s does not hold a VM's URI", path);
}

static bool reach(int socket, const char *given, struct dp_error *error)
{
    struct dp_text uri = {0};
    struct sockaddr_un address;
    const bool is_reached =
        find_uri(given, &uri, error) &&
        (connect(socket, (struct sockaddr *)&address, dp_vm_address(uri.bytes, &address)) == 0 ||
         DP_FAIL(error, "no VM answers at %s: %s", uri.bytes, strerror(errno))) &&
        (dp_vm_peer_is_us(socket) || DP_FAIL(error, "the VM at %s belongs to another user", uri.bytes));
    dp_free(uri.bytes);
    return is_reached;
}

static void pass_on_signal(int socket, int signal)
{
    if (signal == SIGTSTP) {
        dp_vm_send(socket, DP_VM_SIGNAL, SIGSTOP, NULL);
        raise(SIGSTOP);
        dp_vm_send(socket, DP_VM_SIGNAL, SIGCONT, NULL);
    } else if (signal != SIGCHLD) {
        dp_vm_send(socket, DP_VM_SIGNAL, signal, NULL);
    }
}

/* `signals` is -1, or tells of those to pass on. */
static int await_status(int socket, int signals, struct dp_error *error)
{
    struct pollfd watched[] = {{.fd = socket, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    while (!watched[0].revents) {
        struct signalfd_siginfo info;
        if (poll(watched, DP_COUNT_OF(watched), -1) > 0 && watched[1].revents &&
            read(signals, &info, sizeof info) == sizeof info)
            pass_on_signal(socket, (int)info.ssi_signo);
    }
    struct dp_vm_message answer;
    int unread[DP_VM_DESCRIPTOR_COUNT];
    if (!dp_vm_receive(socket, &answer, unread)) {
        dp_error_set(error, "the VM ended without an answer");
        return -1;
    }
    bool is_written = true;
    for (int stream = DP_VM_OUTPUT; stream <= DP_VM_ERRORS && unread[stream] >= 0; stream++)
        if (!dp_copy_out(unread[stream], stream))
            is_written = DP_FAIL(error, "cannot write the output: %s", strerror(errno));
    dp_vm_close_descriptors(unread);
    return is_written ? answer.number : -1;
}

static int request(const char *uri, enum dp_vm_verb verb, struct dp_text job, int signals,
                   struct dp_error *error)
{
    const int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int status = -1;
    if (reach(connection, uri, error)) {
        if (dp_vm_request(connection, verb, 0, job))
            status = await_status(connection, signals, error);
        else
            dp_error_set(error, "cannot send to the VM: %s", strerror(errno));
    }
    close(connection);
    return status;
}

static int submit(const char *uri, const struct dp_options *options, struct dp_error *error)
{
    struct dp_text job = {.heap = options->heap};
    dp_vm_add_string(&job, dp_absolute_path(options->heap, NULL, "."));
    dp_vm_add_string(&job, dp_options_encode(options, true));
    for (char **variable = environ; *variable; variable++)
        dp_vm_add_string(&job, *variable);

    dp_open_standard_streams();
    sigset_t passed, inherited;
    dp_signals_block(&passed, &inherited);
    sigaddset(&passed, SIGTSTP);
    sigaddset(&passed, SIGUSR1);
    sigaddset(&passed, SIGUSR2);
    sigprocmask(SIG_BLOCK, &passed, NULL);
    const int signals = signalfd(-1, &passed, SFD_CLOEXEC);
    const int status = request(uri, DP_VM_RUN, job, signals, error);
    close(signals);
    sigprocmask(SIG_SETMASK, &inherited, NULL);
    return status;
}

/* To the VM, /dev/stdout would be its own. So it writes such a report to a file of ours. */
int dp_vm_submit(const char *uri, const struct dp_options *options, struct dp_error *error)
{
    const int destination = options->report ? dp_descriptor_named(options->report) : -1;
    if (destination < 0)
        return submit(uri, options, error);
    const int report = memfd_create("doppel-report", MFD_CLOEXEC);
    struct dp_options sent = *options;
    dp_options_set(&sent, dp_option_find("report", error),
                   dp_format(sent.heap, "/proc/%d/fd/%d", (int)getpid(), report), error);
    int status = submit(uri, &sent, error);
    if (status >= 0 && !dp_copy_out(report, destination)) {
        dp_error_set(error, "cannot write %s: %s", options->report, strerror(errno));
        status = -1;
    }
    close(report);
    return status;
}

int dp_vm_list(const char *uri, struct dp_error *error)
{
    return request(uri, DP_VM_LIST, (struct dp_text){0}, -1, error);
}

int dp_vm_stop(const char *uri, struct dp_error *error)
{
    return request(uri, DP_VM_STOP, (struct dp_text){0}, -1, error);
}
