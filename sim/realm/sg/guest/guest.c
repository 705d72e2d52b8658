/* Setting guests up, and switching between them. */
#include "realm/sg/guest/internal.h"

#include <errno.h>

struct dp_guest *dp_running_guest;

static const struct dp_redirect *const redirect_tables[] = {
    dp_lifetime_redirects,
    dp_clock_redirects,
    dp_console_redirects,
};

static bool redirect_imports(const struct dp_guests *guests, struct dp_error *error)
{
    for (size_t i = 0; i < DP_COUNT_OF(redirect_tables); i++)
        if (!dp_imports_redirect(&guests->imports, redirect_tables[i], error))
            return false;
    return true;
}

static void free_guests(struct dp_guests *guests)
{
    dp_heap_release(&guests->heap);
    dp_free(guests);
}

struct dp_guests *dp_guests_open(const struct dp_simulation *simulation, struct dp_error *error)
{
    struct dp_guests *guests = DP_NEW(NULL, struct dp_guests);
    dp_heap_init(&guests->heap);
    guests->program = simulation->program;
    guests->imports = dp_imports_list(dp_program_objects(), &guests->heap);
    guests->image = dp_image_create(&guests->imports, &guests->heap);
    if (!redirect_imports(guests, error) || !dp_console_open(guests, error)) {
        free_guests(guests);
        return NULL;
    }
    dp_image_seal(guests->image);
    return guests;
}

void dp_guests_close(struct dp_guests *guests)
{
    dp_console_close(guests);
    free_guests(guests);
}

struct dp_guest *dp_guest_create(struct dp_guests *guests, struct dp_process *process,
                                 double flops_per_second)
{
    (void)flops_per_second;
    struct dp_guest *guest = DP_NEW(NULL, struct dp_guest);
    dp_heap_init(&guest->heap);
    guest->guests = guests;
    guest->process = process;
    return guest;
}

struct dp_ending dp_guest_run(struct dp_guest *guest)
{
    /* Not sooner, since SimGrid installs handlers of its own as it starts. */
    if (!guest->guests->has_started) {
        guest->guests->has_started = true;
        dp_signals_catch(guest->guests);
        dp_lifetime_catch_escapes();
    }

    guest->thread_exceptions = dp_cxx_thread_exceptions();
    if (!sigsetjmp(guest->base, false)) {
        dp_guest_resume(guest);
        dp_clock_start(guest);
        dp_console_attach(guest);
        dp_guest_start(guest);
    }
    dp_guest_suspend(guest);
    dp_console_detach(guest);
    return guest->ending;
}

void dp_guest_suspend(struct dp_guest *guest)
{
    if (dp_running_guest != guest)
        return;
    dp_running_guest = NULL;
    guest->saved_errno = errno;
    guest->saved_exceptions = *guest->thread_exceptions;
    *guest->thread_exceptions = (struct dp_cxx_exceptions){0};
}

void dp_guest_resume(struct dp_guest *guest)
{
    if (dp_running_guest == guest)
        return;
    dp_image_load(guest->guests->image, &guest->copy);
    dp_self = guest->process;
    dp_running_guest = guest;
    *guest->thread_exceptions = guest->saved_exceptions;
    errno = guest->saved_errno;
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
    dp_heap_release(&guest->heap);
    dp_free(guest);
}
