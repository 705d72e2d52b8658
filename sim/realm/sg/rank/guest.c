/* Setting guests up, and switching between them. */
#include "realm/sg/rank/internal.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct dp_guest *dp_running_guest;

static void free_guests(struct dp_guests *guests)
{
    dp_heap_release(&guests->heap);
    dp_free(guests);
}

struct dp_guests *dp_guests_open(const struct dp_simulation *simulation, struct dp_error *error)
{
    struct dp_guests *guests = DP_NEW(NULL, struct dp_guests);
    struct dp_heap *heap = &guests->heap;
    *guests = (struct dp_guests){.command = simulation->program.argv,
                                 .directory = -1,
                                 .object_images.heap = heap,
                                 .sanitized_globals.heap = heap};
    dp_heap_init(heap);
    guests->basic_image = dp_image_create(heap);
    dp_limits_open(guests);
    dp_getopt_open(guests);
    if (!dp_meter_open(guests, simulation, error) || !dp_console_open(guests, error) ||
        !dp_programs_open(guests, &simulation->program, error)) {
        free_guests(guests);
        return NULL;
    }
    /* A copy, since a later setenv may move the C library's own list. */
    environ = dp_environment_change(NULL, environ, &(struct dp_environment_changes){0});
    dp_image_add(guests->basic_image, &environ, sizeof environ);
    dp_image_seal(guests->basic_image);

    feclearexcept(FE_ALL_EXCEPT);
    fegetenv(&guests->rounding);
    return guests;
}

void dp_guests_close(struct dp_guests *guests)
{
    dp_console_close(guests);
    free_guests(guests);
}

struct dp_footprint dp_guests_footprint(const struct dp_guests *guests)
{
    struct dp_footprint footprint = {0};
    for (size_t i = 0; i < guests->programs[0]->image_count; i++)
        dp_image_weigh(guests->programs[0]->images[i], &footprint);
    return footprint;
}

struct dp_guest *dp_guest_create(struct dp_guest_program *program, struct dp_process *process,
                                 const struct dp_start *start)
{
    struct dp_guests *guests = program->guests;
    struct dp_guest *guest = DP_NEW(NULL, struct dp_guest);
    struct dp_heap *heap = &guest->heap;
    *guest = (struct dp_guest){.guests = guests,
                               .program = program,
                               .process = process,
                               .serial = guests->created++,
                               .command = start->argv ? start->argv : guests->command,
                               .input = start->input,
                               .variables = start->variables,
                               .first_directory = start->directory,
                               .rounding = guests->rounding,
                               .directory = -1,
                               .real_path.heap = heap,
                               .signal_actions.heap = heap};
    dp_heap_init(heap);
    guest->copies = DP_NEW_ARRAY(heap, struct dp_copy, program->image_count);
    for (int i = 0; i < DP_STANDARD_STREAMS; i++)
        guest->streams[i] = (struct dp_standard_stream){i, start->writers[i], start->writers[i]};
    dp_list_init(&guest->captures);
    dp_meter_hook(guest);
    dp_blocks_init(&guest->blocks, heap, guest->meter.is_measured);
    return guest;
}

struct dp_ending dp_guest_run(struct dp_guest *guest)
{
    /* Not sooner, since SimGrid installs handlers of its own as it starts. */
    if (!guest->guests->has_started) {
        guest->guests->has_started = true;
        dp_signals_catch();
        dp_lifetime_catch_escapes();
    }

    guest->thread_exceptions = dp_cxx_thread_exceptions();
    if (!sigsetjmp(guest->base, false)) {
        dp_guest_resume(guest);
        dp_clock_start(guest);
        dp_console_attach(guest);
        dp_identity_attach(guest);
        dp_meter_restart(guest);
        dp_guest_start(guest);
    }
    dp_sanitizer_forget_frames();
    dp_guest_suspend(guest);
    dp_meter_detach(guest);
    dp_console_detach(guest);
    return guest->ending;
}

static void enter_directory(int directory)
{
    if (fchdir(directory) != 0) { /* one rank would go on with another's files */
        dp_say("cannot return to a working directory: %s", strerror(errno));
        _exit(DP_EXIT_USAGE);
    }
}

void dp_guest_suspend(struct dp_guest *guest)
{
    if (dp_running_guest != guest)
        return;
    dp_running_guest = NULL;
    guest->saved_errno = errno;
    if (!dp_list_is_empty(&guest->captures))
        dp_console_collect(guest);
    dp_meter_suspend(guest);
    dp_loans_return(&guest->program->loans);
    guest->saved_exceptions = *guest->thread_exceptions;
    *guest->thread_exceptions = (struct dp_cxx_exceptions){0};
    if (guest->program->switches_rounding) {
        fegetenv(&guest->rounding);
        fesetenv(&guest->guests->rounding);
    }
    if (guest->directory >= 0)
        enter_directory(guest->guests->directory);
}

void dp_guest_resume(struct dp_guest *guest)
{
    if (dp_running_guest == guest)
        return;
    for (size_t i = 0; i < guest->program->image_count; i++)
        dp_image_load(guest->program->images[i], &guest->copies[i]);
    dp_loans_take(&guest->program->loans);
    if (guest->directory >= 0)
        enter_directory(guest->directory);
    if (guest->program->switches_rounding)
        fesetenv(&guest->rounding);
    dp_meter_resume(guest);
    *guest->thread_exceptions = guest->saved_exceptions;
    errno = guest->saved_errno;
    dp_self = guest->process;
    dp_running_guest = guest;
}

void dp_guest_abandon(struct dp_guest *guest, struct dp_ending ending)
{
    guest->ending = ending;
    siglongjmp(guest->base, 1);
}

void dp_guest_destroy(struct dp_guest *guest)
{
    dp_console_detach(guest);
    for (size_t i = 0; i < guest->program->image_count; i++)
        dp_image_discard(guest->program->images[i], &guest->copies[i]);
    dp_holdings_release(guest);
    dp_limits_note_plugins(guest->guests);
    dp_memory_release(guest);
    dp_getopt_release(guest);
    if (guest->directory >= 0)
        close(guest->directory);
    dp_heap_release(&guest->heap);
    dp_free(guest);
}
