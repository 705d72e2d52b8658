/* Words of a command line, taken one by one. */
#pragma once

#include "base/error.h"

/* Reads options written as "--name VALUE", "--name=VALUE" or with one dash. Start with `{argc, argv}`. */
struct dp_arguments {
    int count;
    char **next;
    const char *attached; /* what followed the last option's '=', if anything */
    bool is_from_file;
};

/* Takes the next argument if it is an option, and returns its name. Null at an operand, the end, or after
 * "--". */
const char *dp_take_option(struct dp_arguments *arguments);

/* The value of the option just taken. Null on failure. */
const char *dp_take_value(struct dp_arguments *arguments, const char *name, struct dp_error *error);

/* Takes the next argument, whatever it is. Null at the end. */
const char *dp_take_operand(struct dp_arguments *arguments);
