/* Makes one process behave like many. A guest is one run of `main`, with globals, an exit, a clock
 * and output of its own. This folder knows nothing of SimGrid: time passes through the rank's dp_realm. */
#pragma once

#include "realm/sg/simulator.h"

struct dp_guests;
struct dp_guest_program;
struct dp_guest;

/* Takes a pristine copy of the program's data and redirects its imports. Once per process, before any guest
 * runs. Null if the program cannot be simulated. */
struct dp_guests *dp_guests_open(const struct dp_simulation *simulation, struct dp_error *error);

/* As the machine's operations of these names. */
enum dp_compute_mode dp_guests_compute_mode(const struct dp_guests *guests);
bool dp_guests_end_compute(struct dp_guests *guests, int copy, struct dp_error *error);

/* After the last guest is destroyed. */
void dp_guests_close(struct dp_guests *guests);

/* The program at `path`, which is loaded beside the others the first time. A null path is the first program.
 * Null if it cannot be simulated. */
struct dp_guest_program *dp_guests_load(struct dp_guests *guests, const char *path, struct dp_error *error);

/* The simulator's M_MMAP_THRESHOLD, which is below the size of a rank's stack. */
enum { DP_MMAP_THRESHOLD = 6 * 1024 * 1024 };

/* The least that the globals of one rank of the first program take. */
struct dp_footprint {
    double resident, reserved; /* bytes of memory, and further bytes of address space */
    long mappings;
};

struct dp_footprint dp_guests_footprint(const struct dp_guests *guests);

struct dp_guest *dp_guest_create(struct dp_guest_program *program, struct dp_process *process,
                                 const struct dp_start *start);

/* Runs constructors, main and exit handlers on the caller's stack, until the guest ends in any way. The guest
 * is resumed on entry and suspended on return. */
struct dp_ending dp_guest_run(struct dp_guest *guest);

/* The realm brackets each switch away from a rank's stack with these. Resuming sets dp_self, and swaps the
 * guest's data in if another's is there. */
void dp_guest_suspend(struct dp_guest *guest);
void dp_guest_resume(struct dp_guest *guest);

/* The guest has polled in vain, or something has ended its polling. */
void dp_guest_note_poll(struct dp_guest *guest, bool is_fruitless);

/* The realm's `read_clock`, for the running guest. */
double dp_guest_read_clock(struct dp_process *self);
bool dp_guest_has_read_clock_after(const struct dp_guest *guest, double time);

/* On the guest's own stack, resumed or not: returns from dp_guest_run at once, running none of the program's
 * code on the way. */
_Noreturn void dp_guest_abandon(struct dp_guest *guest, struct dp_ending ending);

/* Gives back the guest's memory and descriptors, and passes on the rest of its output. It need never have
 * run. */
void dp_guest_destroy(struct dp_guest *guest);
