/* The table of MPI calls that Fortran has, as the generator reads it. */
#pragma once

#include "base/text/text.h"

/* How an argument gets from Fortran to C and back. */
enum passing {
    AS_NUMBER, /* by value, or by address if the call writes it */
    AS_IT_IS,
    AS_HANDLE,
    AS_INDEX,
    AS_STRING,
    THROUGH_FUNCTION,
};

struct kind {
    const char *name;
    enum passing passing;
    const char *c_type;       /* that Fortran passes the address of */
    const char *fortran_type; /* null for a procedure */
    const char *shape;
    const char *function; /* of conversions.h */
};

struct argument {
    const struct kind *kind; /* null for one that only C has */
    const char *name;        /* or its expression */
    const char *intent;      /* "in", "out" or "inout" */
    const char *length;      /* or null */
};

struct call {
    const char *name;
    struct argument *arguments;
    size_t count;
};

struct table {
    struct call *calls;
    size_t count;
};

bool read_table(struct dp_heap *heap, const char *path, struct table *table, struct dp_error *error);
