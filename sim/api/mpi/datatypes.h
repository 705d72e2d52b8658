/* What the files that deal with MPI's datatypes share. */
#pragma once

#include "api/mpi/internal.h"

#include <limits.h>

/* The standard defines each family of predefined operators on some of the named types. */
enum dp_mpi_family {
    DP_MPI_ARITHMETIC = 1,
    DP_MPI_ORDER = 2,
    DP_MPI_BITWISE = 4,
    DP_MPI_LOGICAL = 8,
    DP_MPI_LOCATION = 16,
};

/* What a datatype is, and how it was made. It never changes. The recipe of a derived type is shared by its
 * handles and by the types made from it. */
struct dp_mpi_recipe {
    const struct dp_type *layout;
    unsigned families; /* of the operators that are defined on all its data */
    int combiner;

    /* Of a named type. */
    MPI_Datatype handle;
    const char *name;

    /* Of a derived type: its constructor's arguments. */
    size_t integer_count, address_count, type_count;
    int *integers;
    MPI_Aint *addresses;
    const struct dp_mpi_recipe **types;

    size_t users;
    struct dp_mpi_recipe *next_unused; /* while it waits to be freed */
};

#define DP_MPI_TYPE_INDEX(handle) ((uintptr_t)(handle) - (uintptr_t)MPI_DATATYPE_NULL)
enum { DP_MPI_NAMED_TYPE_LIMIT = 0x100 }; /* the ABI keeps 0x200 to 0x2ff for them */
extern const struct dp_mpi_recipe *const dp_mpi_named_types[DP_MPI_NAMED_TYPE_LIMIT];

/* Null unless the handle is of a named type. */
static inline const struct dp_mpi_recipe *dp_mpi_named_type(MPI_Datatype handle)
{
    const uintptr_t index = DP_MPI_TYPE_INDEX(handle);
    return index < DP_MPI_NAMED_TYPE_LIMIT ? dp_mpi_named_types[index] : NULL;
}

/* What belongs to one handle. */
struct dp_mpi_datatype {
    MPI_Datatype handle;
    const struct dp_mpi_recipe *recipe;
    bool is_committed;
    bool is_lent;  /* to a user's operator, which may ask about the handle after the program has freed it */
    bool is_freed; /* but kept for that operator */
    struct dp_mpi_datatype *next_freed;
    struct dp_mpi_attributes attributes;
    char name[MPI_MAX_OBJECT_NAME];
};

/* Checks of a handle, committed or not. Each gives null for a bad one. */
const struct dp_mpi_recipe *dp_mpi_recipe(struct dp_mpi_call *call, MPI_Datatype handle);
const struct dp_type *dp_mpi_layout(struct dp_mpi_call *call, MPI_Datatype handle);
struct dp_mpi_datatype *dp_mpi_datatype(struct dp_mpi_call *call, MPI_Datatype handle);

/* A committed handle for the recipe: a new one, unless the type is named. */
MPI_Datatype dp_mpi_type_handle(struct dp_mpi_call *call, const struct dp_mpi_recipe *recipe);

/* A constructor's checked arguments, in the order that MPI_Type_get_contents gives them back. */
struct dp_mpi_contents {
    int combiner;
    struct {
        const int *items;
        int count;
    } integers[6];
    const MPI_Aint *addresses;
    int address_count;
    const MPI_Datatype *types;
    int type_count;
};

/* Ends a constructor. It takes over `layout`, which is null if the type was too large. */
bool dp_mpi_derive(struct dp_mpi_call *call, const struct dp_type *layout,
                   const struct dp_mpi_contents *contents, MPI_Datatype *newtype);

/* Fails with `error_class` if the value is negative. */
bool dp_mpi_not_negative(struct dp_mpi_call *call, MPI_Count value, int error_class, const char *name);

/* Checks that a packed buffer of `size` bytes has `needed` more from `position` on. */
bool dp_mpi_packed(struct dp_mpi_call *call, const void *packed, MPI_Aint size, MPI_Aint position,
                   size_t needed);

static inline int dp_mpi_int_or_undefined(size_t value)
{
    return value <= INT_MAX ? (int)value : MPI_UNDEFINED;
}
