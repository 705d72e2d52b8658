/* Setting guests up, and switching between them. */
#include "realm/sg/guest/internal.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct dp_guest *dp_running_guest;

static const struct dp_redirect *const redirect_tables[] = {
    dp_clock_redirects,   dp_console_redirects,   dp_getopt_redirects,   dp_hidden_redirects,
    dp_holding_redirects, dp_identity_redirects,  dp_lifetime_redirects, dp_limit_redirects,
    dp_memory_redirects,  dp_sanitizer_redirects, dp_signal_redirects,   dp_wide_redirects};

static bool redirect_imports(const struct dp_guests *guests, struct dp_error *error)
{
    for (size_t i = 0; i < DP_COUNT_OF(redirect_tables); i++)
        if (!dp_imports_redirect(&guests->imports, redirect_tables[i], error))
            return false;
    return true;
}

/* Switching it is dear, so only programs that set or read it pay. Fortran's do both. */
static bool minds_floating_point_state(const struct dp_imports *imports)
{
    return dp_program_imports(imports, "feset*") || dp_program_imports(imports, "fe*except") ||
           dp_program_imports(imports, "_gfortran_set_*");
}

static void free_guests(struct dp_guests *guests)
{
    dp_heap_release(&guests->heap);
    dp_free(guests);
}

struct dp_guests *dp_guests_open(const struct dp_simulation *simulation, struct dp_error *error)
{
    struct dp_guests *guests = DP_NEW(NULL, struct dp_guests);
    struct dp_heap *heap = &guests->heap;
    *guests =
        (struct dp_guests){.program = simulation->program, .directory = -1, .sanitized_globals.heap = heap};
    dp_heap_init(heap);
    guests->imports = dp_imports_list(dp_program_objects(), heap);
    guests->image = dp_image_create(&guests->imports, heap);
    if (!dp_limits_open(guests, error) || !dp_meter_open(guests, simulation, error) ||
        !redirect_imports(guests, error) || !dp_console_open(guests, error)) {
        free_guests(guests);
        return NULL;
    }
    dp_getopt_open(guests);
    dp_image_add(guests->image, &environ, sizeof environ);
    dp_image_seal(guests->image);

    guests->switches_rounding = minds_floating_point_state(&guests->imports);
    feclearexcept(FE_ALL_EXCEPT);
    fegetenv(&guests->rounding);
    return guests;
}

void dp_guests_close(struct dp_guests *guests)
{
    dp_meter_close(guests);
    dp_console_close(guests);
    free_guests(guests);
}

struct dp_guest *dp_guest_create(struct dp_guests *guests, struct dp_process *process,
                                 const struct dp_start *start)
{
    struct dp_guest *guest = DP_NEW(NULL, struct dp_guest);
    struct dp_heap *heap = &guest->heap;
    *guest = (struct dp_guest){.guests = guests,
                               .process = process,
                               .command = start->argv ? start->argv : guests->program.argv,
                               .rounding = guests->rounding,
                               .directory = -1,
                               .real_path.heap = heap,
                               .blocks.heap = heap,
                               .signal_actions.heap = heap};
    dp_heap_init(heap);
    for (int i = 0; i < DP_STANDARD_STREAMS; i++)
        guest->streams[i] =
            (struct dp_standard_stream){.descriptor = i, .number = i, .tag = start->tag, .line.heap = heap};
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
        dp_meter_attach(guest);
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
    if (fchdir(directory) != 0)
        dp_say("warning: cannot return to a working directory: %s", strerror(errno));
}

void dp_guest_suspend(struct dp_guest *guest)
{
    if (dp_running_guest != guest)
        return;
    dp_running_guest = NULL;
    guest->saved_errno = errno;
    guest->saved_exceptions = *guest->thread_exceptions;
    *guest->thread_exceptions = (struct dp_cxx_exceptions){0};
    if (guest->guests->switches_rounding) {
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
    dp_image_load(guest->guests->image, &guest->copy);
    if (guest->directory >= 0)
        enter_directory(guest->directory);
    if (guest->guests->switches_rounding)
        fesetenv(&guest->rounding);
    if (guest->guests->measures_compute)
        dp_meter_restart(guest);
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
    dp_image_discard(guest->guests->image, &guest->copy);
    dp_holdings_release(guest);
    dp_limits_note_plugins(guest->guests);
    dp_memory_release(guest);
    dp_getopt_release(guest);
    if (guest->directory >= 0)
        close(guest->directory);
    dp_heap_release(&guest->heap);
    dp_free(guest);
}
