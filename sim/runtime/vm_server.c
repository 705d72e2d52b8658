#include "base/files.h"
#include "realm/rl/launcher.h"
#include "runtime/launch.h"
#include "runtime/supervisor.h"
#include "runtime/vm.h"
#include "runtime/vm_wire.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_JOB = 64 << 20 };

struct dp_vm {
    const struct dp_options *options;
    struct dp_machine *machine;
    struct dp_supervisor *supervisor;
    const char *uri, *home, *shared_settings;
    int door;
    struct dp_launcher_client at_door;
    struct dp_link connections;
};

struct connection {
    struct dp_link link;
    struct dp_launcher_client client;
    struct dp_vm *vm;
    int socket; /* -1 once the client has gone */
    int descriptors[DP_VM_DESCRIPTOR_COUNT];
    struct dp_heap heap;
    struct dp_options options;
    struct dp_run *run;
};

static void stop_listening(struct connection *connection)
{
    if (connection->socket < 0)
        return;
    dp_rl_launcher_serve(connection->vm->machine, connection->socket, NULL);
    close(connection->socket);
    connection->socket = -1;
}

static void finish(struct connection *connection, int status)
{
    dp_vm_close_descriptors(connection->descriptors);
    if (connection->socket >= 0)
        dp_vm_send(connection->socket, DP_VM_DONE, status, NULL);
    stop_listening(connection);
    dp_list_remove(&connection->link);
    dp_heap_release(&connection->heap);
    dp_free(connection);
}

static void refuse(struct connection *connection, const char *cause)
{
    dp_say_to(connection->descriptors[DP_VM_ERRORS], "%s", cause);
    finish(connection, DP_EXIT_USAGE);
}

static void on_job_end(void *client, int status, const struct dp_report *report)
{
    (void)report;
    finish(client, status);
}

static bool read_job(struct connection *connection, struct dp_surroundings *surroundings,
                     struct dp_error *error)
{
    struct dp_heap *heap = &connection->heap;
    struct dp_text file = {.heap = heap};
    if (!dp_read_file(dp_format(heap, "/proc/self/fd/%d", connection->descriptors[DP_VM_JOB]), LARGEST_JOB,
                      &file, error))
        return false;
    struct dp_words strings = {0};
    for (const char *next = file.bytes; next < file.bytes + file.length; next += strlen(next) + 1)
        dp_words_add(heap, &strings, next, strlen(next));
    if (strings.count < 2)
        return DP_FAIL(error, "the job's description is damaged");
    *surroundings = (struct dp_surroundings){.directory = strings.items[0], .environment = strings.items + 2};
    memcpy(surroundings->streams, connection->descriptors, sizeof surroundings->streams);

    /* The VM's own options come first, so that its nodes and slots are the job's unless it names others. */
    struct dp_options *options = &connection->options;
    *options = dp_options_default(heap);
    if (chdir(surroundings->directory) != 0)
        return DP_FAIL(error, "the VM cannot enter %s: %s", surroundings->directory, strerror(errno));
    const bool is_read = dp_options_decode(options, connection->vm->shared_settings, error) &&
                         dp_options_decode(options, strings.items[1], error) &&
                         dp_options_check(options, error);
    if (is_read && options->report)
        options->report = dp_absolute_path(heap, NULL, options->report);
    options->shares_machine = true;
    return chdir(connection->vm->home) == 0 ? is_read : DP_FAIL(error, "the VM's own directory has gone");
}

static void start_job(struct connection *connection)
{
    struct dp_submission submission = {
        .options = &connection->options, .on_end = on_job_end, .client = connection};
    struct dp_error error;
    if (read_job(connection, &submission.surroundings, &error))
        connection->run = dp_supervisor_submit(connection->vm->supervisor, &submission);
    else
        refuse(connection, error.text);
}

static void list(struct connection *connection)
{
    struct dp_text text = {.heap = &connection->heap};
    dp_supervisor_describe(connection->vm->supervisor, &text);
    dp_write_all(connection->descriptors[DP_VM_OUTPUT], text.bytes, text.length);
    finish(connection, 0);
}

static void serve_request(struct connection *connection)
{
    struct dp_vm_message message;
    dp_vm_close_descriptors(connection->descriptors);
    if (!dp_vm_receive(connection->socket, &message, connection->descriptors))
        finish(connection, DP_EXIT_USAGE);
    else if (strncmp(message.release, DOPPEL_VERSION, sizeof message.release) != 0)
        refuse(connection, "the VM was started by another release of Doppel, " DOPPEL_VERSION);
    else if (message.verb == DP_VM_RUN)
        start_job(connection);
    else if (message.verb == DP_VM_LIST)
        list(connection);
    else if (message.verb == DP_VM_STOP) /* it is answered last of all */
        dp_supervisor_signal(connection->vm->supervisor, SIGTERM);
    else
        refuse(connection, "the VM does not know that request");
}

/* A job does not outlive its client. */
static void serve_running_job(struct connection *connection)
{
    struct dp_vm_message message;
    int descriptors[DP_VM_DESCRIPTOR_COUNT];
    const bool is_signal =
        dp_vm_receive(connection->socket, &message, descriptors) && message.verb == DP_VM_SIGNAL;
    dp_vm_close_descriptors(descriptors);
    if (!is_signal)
        stop_listening(connection);
    dp_run_signal(connection->run, is_signal ? message.number : SIGKILL);
}

static void on_connection_readable(struct dp_launcher_client *client)
{
    struct connection *connection = DP_CONTAINER_OF(client, struct connection, client);
    struct dp_supervisor *supervisor = connection->vm->supervisor;
    if (connection->run)
        serve_running_job(connection);
    else
        serve_request(connection);
    dp_supervisor_settle(supervisor);
}

static void on_door_readable(struct dp_launcher_client *client)
{
    struct dp_vm *vm = DP_CONTAINER_OF(client, struct dp_vm, at_door);
    const int socket = accept4(vm->door, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0)
        return;
    if (!dp_vm_peer_is_us(socket)) {
        close(socket);
        return;
    }
    struct connection *connection = DP_NEW(NULL, struct connection);
    *connection =
        (struct connection){.client.on_readable = on_connection_readable, .vm = vm, .socket = socket};
    memset(connection->descriptors, -1, sizeof connection->descriptors);
    dp_heap_init(&connection->heap);
    dp_list_append(&vm->connections, &connection->link);
    dp_rl_launcher_serve(vm->machine, socket, &connection->client);
}

static bool open_door(struct dp_vm *vm, struct dp_error *error)
{
    struct dp_job_facts unique;
    dp_job_facts_make_live(&unique, false);
    vm->uri = dp_format(vm->options->heap, DP_VM_SCHEME "%d-%016" PRIx64, (int)getpid(), unique.id);
    struct sockaddr_un address;
    const socklen_t length = dp_vm_address(vm->uri, &address);
    vm->door = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (vm->door >= 0 && bind(vm->door, (struct sockaddr *)&address, length) == 0 &&
        listen(vm->door, SOMAXCONN) == 0)
        return true;
    return DP_FAIL(error, "cannot open the VM's socket: %s", strerror(errno));
}

struct dp_vm *dp_vm_open(const struct dp_options *options, struct dp_error *error)
{
    struct dp_vm *vm = DP_NEW(options->heap, struct dp_vm);
    *vm = (struct dp_vm){.options = options,
                         .shared_settings = dp_options_encode(options, false),
                         .home = dp_absolute_path(options->heap, NULL, "."),
                         .at_door.on_readable = on_door_readable};
    dp_list_init(&vm->connections);
    if (!open_door(vm, error) || !(vm->machine = dp_live_machine_open(options, 1, error)))
        return NULL;
    vm->supervisor = dp_supervisor_open(vm->machine, true);
    dp_rl_launcher_serve(vm->machine, vm->door, &vm->at_door);
    return vm;
}

const char *dp_vm_uri(const struct dp_vm *vm)
{
    return vm->uri;
}

void dp_vm_serve(struct dp_vm *vm)
{
    dp_supervisor_run(vm->supervisor);
    dp_rl_launcher_serve(vm->machine, vm->door, NULL);
    close(vm->door);
    DP_LIST_EACH (link, &vm->connections) {
        struct connection *connection = DP_CONTAINER_OF(link, struct connection, link);
        finish(connection, connection->descriptors[DP_VM_ERRORS] >= 0 ? 0 : DP_EXIT_USAGE);
    }
    dp_supervisor_close(vm->supervisor);
    vm->machine->ops->close(vm->machine);
    dp_free(vm);
}
