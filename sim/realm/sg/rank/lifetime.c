/* A guest's start and end: what libc does around main, done once per rank. */
#include "realm/sg/rank/internal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void constructor(int argc, char **argv, char **environment);

enum handler_kind { AT_THREAD_EXIT, AT_EXIT, AT_QUICK_EXIT };

struct dp_exit_handler {
    struct dp_exit_handler *older;
    void (*function)(void *argument);
    void (*function_of_status)(int status, void *argument); /* on_exit's, in place of `function` */
    void *argument;
};

static int add_handler(enum handler_kind kind, struct dp_exit_handler handler)
{
    struct dp_guest *guest = dp_running_guest;
    handler.older = guest->exit_handlers[kind];
    guest->exit_handlers[kind] = DP_NEW(&guest->heap, struct dp_exit_handler);
    *guest->exit_handlers[kind] = handler;
    return 0;
}

/* A handler may add others, or call exit. */
static void run_handlers(struct dp_guest *guest, enum handler_kind kind, int status)
{
    while (guest->exit_handlers[kind]) {
        const struct dp_exit_handler *handler = guest->exit_handlers[kind];
        guest->exit_handlers[kind] = handler->older;
        if (handler->function)
            handler->function(handler->argument);
        else
            handler->function_of_status(status, handler->argument);
    }
}

static void run_constructors(struct dp_guest *guest)
{
    const struct dp_objects *objects = guest->program->imports.objects;
    while (guest->constructed_objects < objects->count) {
        const struct dp_object *object = &objects->items[guest->constructed_objects++];
        constructor *const *table = (constructor *const *)dp_object_address(object, DT_INIT_ARRAY);
        for (size_t i = 0; object->kind == DP_OBJECT_OWN && i < object->constructor_count; i++)
            table[i](guest->argc, guest->argv, environ);
    }
}

static void run_destructors(struct dp_guest *guest)
{
    while (guest->constructed_objects > 0) {
        const struct dp_object *object =
            &guest->program->imports.objects->items[--guest->constructed_objects];
        if (object->kind == DP_OBJECT_OWN)
            dp_object_run_destructors(object);
    }
}

static _Noreturn void end(int status)
{
    dp_guest_abandon(dp_running_guest, (struct dp_ending){.code = status & 0xff});
}

static _Noreturn void guest_exit_now(int status)
{
    dp_meter_charge(dp_running_guest);
    end(status);
}

static _Noreturn void guest_exit(int status)
{
    struct dp_guest *guest = dp_running_guest;
    run_handlers(guest, AT_THREAD_EXIT, status);
    run_handlers(guest, AT_EXIT, status);
    run_destructors(guest);
    dp_meter_charge(guest);
    dp_holdings_flush(guest);
    dp_limits_check_plugins(guest);
    dp_prepare_exit(guest->process, status);
    end(status);
}

static _Noreturn void guest_quick_exit(int status)
{
    run_handlers(dp_running_guest, AT_QUICK_EXIT, status);
    guest_exit_now(status);
}

static _Noreturn void guest_thread_exit(void)
{
    guest_exit(EXIT_SUCCESS);
}

/* The strings lie end to end, as the kernel leaves them. */
static void copy_arguments(struct dp_guest *guest)
{
    size_t size = 0;
    while (guest->command[guest->argc])
        size += strlen(guest->command[guest->argc++]) + 1;
    guest->argv = DP_NEW_ARRAY(&guest->heap, char *, guest->argc + 1);
    char *next = dp_alloc(&guest->heap, size);
    for (int i = 0; i < guest->argc; i++) {
        guest->argv[i] = next;
        next = stpcpy(next, guest->command[i]) + 1;
    }
}

__attribute__((noinline)) void dp_guest_start(struct dp_guest *guest)
{
    /* To an unwinder this is the outermost frame, so the simulator catches none of the
     * program's exceptions. */
#if defined(__x86_64__)
    __asm__ volatile(".cfi_undefined rip");
#else
    __asm__ volatile(".cfi_undefined x30");
#endif
    copy_arguments(guest);
    run_constructors(guest);
    guest_exit(guest->program->main(guest->argc, guest->argv, environ));
}

static int guest_at_exit(void (*function)(void *), void *argument)
{
    return add_handler(AT_EXIT, (struct dp_exit_handler){.function = function, .argument = argument});
}

static int guest_on_exit(void (*function)(int, void *), void *argument)
{
    return add_handler(AT_EXIT,
                       (struct dp_exit_handler){.function_of_status = function, .argument = argument});
}

static int guest_at_quick_exit(void (*function)(void *))
{
    return add_handler(AT_QUICK_EXIT, (struct dp_exit_handler){.function = function});
}

static int guest_at_thread_exit(void (*function)(void *), void *argument)
{
    return add_handler(AT_THREAD_EXIT, (struct dp_exit_handler){.function = function, .argument = argument});
}

static void guest_finalize(void)
{
    run_handlers(dp_running_guest, AT_EXIT, 0);
}

static dp_function *guest_set_terminate(dp_function *handler)
{
    dp_function *previous = dp_running_guest->terminate;
    dp_running_guest->terminate = handler;
    return previous ? previous : dp_cxx_explain_termination;
}

static void terminate(void)
{
    if (dp_running_guest && dp_running_guest->terminate)
        dp_running_guest->terminate();
    else
        dp_cxx_explain_termination();
    abort();
}

/* Some functions of libc's, such as err and error, call the real exit. It never finishes. */
static void intercept_exit(int status, void *unused)
{
    if (dp_running_guest) {
        on_exit(intercept_exit, unused);
        guest_exit(status);
    }
}

void dp_lifetime_catch_escapes(void)
{
    dp_cxx_set_terminate(terminate);
    on_exit(intercept_exit, NULL);
}

/* abort and assert are not here: they raise a real SIGABRT, on which a debugger stops. */
const struct dp_redirect dp_lifetime_redirects[] = {
    DP_REDIRECT("exit", guest_exit),
    DP_REDIRECT("_exit", guest_exit_now),
    DP_REDIRECT("_Exit", guest_exit_now),
    DP_REDIRECT("quick_exit", guest_quick_exit),
    DP_REDIRECT("pthread_exit", guest_thread_exit),
    DP_REDIRECT("thrd_exit", guest_thread_exit),
    DP_REDIRECT("atexit", guest_at_exit),
    DP_REDIRECT("on_exit", guest_on_exit),
    DP_REDIRECT("__cxa_atexit", guest_at_exit),
    DP_REDIRECT("__cxa_at_quick_exit", guest_at_quick_exit),
    DP_REDIRECT("__cxa_thread_atexit", guest_at_thread_exit),
    DP_REDIRECT("__cxa_thread_atexit_impl", guest_at_thread_exit),
    DP_REDIRECT("__cxa_finalize", guest_finalize),
    DP_REDIRECT("_ZSt13set_terminatePFvvE", guest_set_terminate),
    {0},
};
