/* What the files of this folder share. Each file looks after one thing that a process has to itself: it has a
 * part of struct dp_guest, and a table of the functions that it stands in for. */
#pragma once

#include "base/map.h"
#include "realm/sg/guest/cxx.h"
#include "realm/sg/guest/guest.h"
#include "realm/sg/guest/image.h"

#include <setjmp.h>
#include <stdio.h>

#pragma GCC visibility push(hidden)

enum { DP_STANDARD_STREAMS = 3 };

struct dp_guests {
    struct dp_heap heap;
    struct dp_program program;
    struct dp_imports imports;
    struct dp_image *image;
    struct dp_console *console;
    bool has_started;
};

struct dp_guest {
    struct dp_guests *guests;
    struct dp_process *process;
    struct dp_heap heap;

    /* guest.c */
    struct dp_copy copy;
    int saved_errno;
    struct dp_cxx_exceptions saved_exceptions, *thread_exceptions;
    sigjmp_buf base;
    struct dp_ending ending;

    /* lifetime.c */
    char **argv;
    struct dp_exit_handler *exit_handlers[3]; /* a list of each kind, newest first */
    size_t constructed_objects;
    void (*terminate)(void);

    /* clocks.c */
    struct {
        double started, slept;
        double last_reading, spun; /* how far the clock has moved only because it was read */
    } clock;

    /* console.c */
    struct dp_standard_stream {
        int descriptor; /* the real one behind it */
        bool is_redirected;
        struct dp_text line; /* begun and not ended */
    } streams[DP_STANDARD_STREAMS];
};

/* Null while the simulator itself runs. Stand-ins have libc's signatures, so they cannot be handed it. */
extern struct dp_guest *dp_running_guest;

/* lifetime.c */
extern const struct dp_redirect dp_lifetime_redirects[];
_Noreturn void dp_guest_start(struct dp_guest *guest);
void dp_lifetime_catch_escapes(void);

/* signals.c */
void dp_signals_catch(struct dp_guests *guests);

/* clocks.c */
extern const struct dp_redirect dp_clock_redirects[];
void dp_clock_start(struct dp_guest *guest);

/* console.c */
extern const struct dp_redirect dp_console_redirects[];
bool dp_console_open(struct dp_guests *guests, struct dp_error *error);
void dp_console_close(struct dp_guests *guests);
void dp_console_attach(struct dp_guest *guest);
void dp_console_detach(struct dp_guest *guest);

#pragma GCC visibility pop
