#include "runtime/vm/vm.h"
#include "base/os/files.h"
#include "cli/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void help(void)
{
    puts(
        "Usage: doppel vm start [--report-uri FILE] [--daemonize] [OPTIONS OF RUN]\n"
        "       doppel vm ps URI\n"
        "       doppel vm stop URI\n\n"
        "Keeps a set of live nodes standing, for jobs from `doppel run --vm URI`. It admits only its owner.\n"
        "Options of run, such as --nodes and --slots, describe the nodes and are the defaults of every "
        "job.\n\n"
        "  --report-uri FILE  Where to write the URI once the VM is ready. Default: -, the output\n"
        "  --daemonize        Return once it is ready, and leave it running\n\n"
        "The file's name may stand for the URI.\n\n"
        "Example:\n"
        "  doppel vm start --nodes 4 --report-uri vm.uri --daemonize\n"
        "  doppel run --vm vm.uri -n 4 ./app\n"
        "  doppel vm stop vm.uri");
}

struct start {
    struct dp_options options;
    const char *uri_file;
    bool daemonizes;
};

static bool parse_start(struct dp_arguments *arguments, struct start *start, struct dp_error *error)
{
    for (const char *name; (name = dp_take_option(arguments));) {
        if (strcmp(name, "daemonize") == 0)
            start->daemonizes = true;
        else if (strcmp(name, "report-uri") == 0
                     ? !(start->uri_file = dp_take_value(arguments, name, error))
                     : !dp_take_other_option(arguments, name, "daemonize|report-uri", &start->options, error))
            return false;
    }
    if (arguments->count > 0)
        return DP_FAIL(error, "vm start takes no '%s'", arguments->next[0]);
    if (start->options.platform || start->options.vm)
        return DP_FAIL(error, "a VM is live; to simulate several jobs, put them in a scenario");
    return dp_options_check(&start->options, error);
}

/* A file appears whole, for whoever polls for it. */
static bool report_uri(const struct start *start, const char *uri, struct dp_error *error)
{
    const char *line = dp_format(start->options.heap, "%s\n", uri), *path = start->uri_file;
    if (strcmp(path, "-") == 0)
        return dp_write_all(STDOUT_FILENO, line, strlen(line)) ||
               DP_FAIL(error, "cannot write: %s", strerror(errno));
    if (access(path, F_OK) == 0)
        return dp_write_file(path, line, strlen(line), error);
    const char *draft = dp_format(start->options.heap, "%s.%d", path, (int)getpid());
    return dp_check_writable(path, error) && dp_write_file(draft, line, strlen(line), error) &&
           (rename(draft, path) == 0 || DP_FAIL(error, "cannot write %s: %s", path, strerror(errno)));
}

/* `ready` is -1, or is written to once the VM has left the caller's session and streams. */
static int stand(const struct start *start, int ready)
{
    struct dp_error error;
    struct dp_vm *vm = dp_vm_open(&start->options, &error);
    if (!vm || !report_uri(start, dp_vm_uri(vm), &error))
        _exit(dp_refuse(&error));
    if (ready >= 0) {
        setsid();
        const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
        for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
            dup2(nowhere, stream);
        dp_write_all(ready, "", 1);
        close(ready);
    }
    dp_vm_serve(vm);
    return 0;
}

static int synthetic_job_background(const struct start *start)
{
    int ready[2];
    const pid_t daemon = pipe2(ready, O_CLOEXEC) == 0 ? fork() : -1;
    if (daemon < 0) {
        dp_say("cannot start the VM: %s", strerror(errno));
        return DP_EXIT_USAGE;
    }
    close(ready[daemon == 0 ? 0 : 1]);
    if (daemon == 0)
        return stand(start, ready[1]);
    char byte;
    return read(ready[0], &byte, 1) == 1 ? 0 : DP_EXIT_USAGE;
}

static int run_start(struct dp_arguments *arguments)
{
    struct dp_heap heap;
    dp_heap_init(&heap);
    struct start start = {.options = dp_options_default(&heap), .uri_file = "-"};
    struct dp_error error;
    int status;
    if (!parse_start(arguments, &start, &error))
        status = dp_refuse(&error);
    else
        status = start.daemonizes ? synthetic_job_background(&start) : stand(&start, -1);
    dp_heap_release(&heap);
    return status;
}

/* As an operand, or after --vm as for run. */
static const char *take_uri(struct dp_arguments *arguments, struct dp_error *error)
{
    const char *name = dp_take_option(arguments), *uri = NULL;
    if (!name || strcmp(name, "vm") == 0)
        uri = name ? dp_take_value(arguments, name, error) : dp_take_operand(arguments);
    if (uri && arguments->count == 0)
        return uri;
    dp_error_set(error, "give the VM's URI, or the file that holds it, and nothing else");
    return NULL;
}

static int run(int argc, char **argv)
{
    enum { START, LIST, STOP };
    struct dp_arguments arguments = {.count = argc, .next = argv};
    struct dp_error error;
    int action;
    const char *word = dp_take_operand(&arguments);
    if (!dp_parse_choice(word ? word : "", "start|ps|stop", &action, &error))
        return dp_refuse(&error);
    if (action == START)
        return run_start(&arguments);
    const char *uri = take_uri(&arguments, &error);
    const int status = !uri ? -1 : action == LIST ? dp_vm_list(uri, &error) : dp_vm_stop(uri, &error);
    return status >= 0 ? status : dp_refuse(&error);
}

const struct dp_command dp_vm_command = {"vm", "Keep live nodes standing for many jobs", help, run};
