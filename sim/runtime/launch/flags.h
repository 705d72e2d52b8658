/* The flags of a job's command line: Doppel's options, and those of Open MPI's and MPICH's launchers. */
#pragma once

#include "base/text/arguments.h"
#include "runtime/launch/options.h"

/* Takes the values of the flag whose name was just taken, and sets the options that it stands for. A file of
 * programs is added to the arguments. */
bool dp_take_flag(struct dp_arguments *arguments, const char *name, struct dp_options *options,
                  struct dp_error *error);

bool dp_is_launcher_flag(const char *name);
