/* The predefined datatypes. Fortran's are as gfortran lays them out. */
#include "api/mpi/datatypes.h"

_Static_assert(sizeof(short) == 2 && sizeof(int) == 4 && sizeof(long) == 8 && sizeof(wchar_t) == 4,
               "the table of named types is for LP64");

#define CHAR_LAYOUT (CHAR_MIN < 0 ? &dp_type_int8 : &dp_type_uint8)

/* As in MPICH, characters count as integers, and every integer or real may be a truth value. */
enum {
    OPAQUE = 0,
    BITS = DP_MPI_BITWISE,
    TRUTH = DP_MPI_LOGICAL,
    PAIR = DP_MPI_LOCATION,
    COMPLEX = DP_MPI_ARITHMETIC,
    REAL = COMPLEX | DP_MPI_ORDER | TRUTH,
    INTEGER = REAL | BITS,
};

#define NAMED(type, its_layout, its_families)                                               \
    [DP_MPI_TYPE_INDEX(type)] = &(const struct dp_mpi_recipe)                               \
    {                                                                                       \
        .layout = (its_layout), .families = (its_families), .combiner = MPI_COMBINER_NAMED, \
        .handle = (type), .name = #type                                                     \
    }

/* The extension is a handle, which is a pointer, used as a constant index. */
__extension__ const struct dp_mpi_recipe *const dp_mpi_named_types[DP_MPI_NAMED_TYPE_LIMIT] = {
    NAMED(MPI_CHAR, CHAR_LAYOUT, INTEGER),
    NAMED(MPI_SIGNED_CHAR, &dp_type_int8, INTEGER),
    NAMED(MPI_UNSIGNED_CHAR, &dp_type_uint8, INTEGER),
    NAMED(MPI_SHORT, &dp_type_int16, INTEGER),
    NAMED(MPI_UNSIGNED_SHORT, &dp_type_uint16, INTEGER),
    NAMED(MPI_INT, &dp_type_int32, INTEGER),
    NAMED(MPI_UNSIGNED, &dp_type_uint32, INTEGER),
    NAMED(MPI_LONG, &dp_type_int64, INTEGER),
    NAMED(MPI_UNSIGNED_LONG, &dp_type_uint64, INTEGER),
    NAMED(MPI_LONG_LONG_INT, &dp_type_int64, INTEGER),
    NAMED(MPI_UNSIGNED_LONG_LONG, &dp_type_uint64, INTEGER),

    NAMED(MPI_INT8_T, &dp_type_int8, INTEGER),
    NAMED(MPI_UINT8_T, &dp_type_uint8, INTEGER),
    NAMED(MPI_INT16_T, &dp_type_int16, INTEGER),
    NAMED(MPI_UINT16_T, &dp_type_uint16, INTEGER),
    NAMED(MPI_INT32_T, &dp_type_int32, INTEGER),
    NAMED(MPI_UINT32_T, &dp_type_uint32, INTEGER),
    NAMED(MPI_INT64_T, &dp_type_int64, INTEGER),
    NAMED(MPI_UINT64_T, &dp_type_uint64, INTEGER),
    NAMED(MPI_AINT, &dp_type_int64, INTEGER),
    NAMED(MPI_COUNT, &dp_type_int64, INTEGER),
    NAMED(MPI_OFFSET, &dp_type_int64, INTEGER),

    NAMED(MPI_FLOAT, &dp_type_float, REAL),
    NAMED(MPI_DOUBLE, &dp_type_double, REAL),
    NAMED(MPI_LONG_DOUBLE, &dp_type_long_double, REAL),
    NAMED(MPI_C_COMPLEX, &dp_type_float_complex, COMPLEX),
    NAMED(MPI_C_DOUBLE_COMPLEX, &dp_type_double_complex, COMPLEX),
    NAMED(MPI_C_LONG_DOUBLE_COMPLEX, &dp_type_long_double_complex, COMPLEX),
    NAMED(MPI_CXX_FLOAT_COMPLEX, &dp_type_float_complex, COMPLEX),
    NAMED(MPI_CXX_DOUBLE_COMPLEX, &dp_type_double_complex, COMPLEX),
    NAMED(MPI_CXX_LONG_DOUBLE_COMPLEX, &dp_type_long_double_complex, COMPLEX),
    NAMED(MPI_C_BOOL, &dp_type_uint8, TRUTH),
    NAMED(MPI_CXX_BOOL, &dp_type_uint8, TRUTH),

    NAMED(MPI_BYTE, &dp_type_byte, BITS),
    NAMED(MPI_PACKED, &dp_type_byte, OPAQUE),
    NAMED(MPI_WCHAR, &dp_type_int32, OPAQUE),
    NAMED(MPI_LB, &dp_type_lower_mark, OPAQUE),
    NAMED(MPI_UB, &dp_type_upper_mark, OPAQUE),

    NAMED(MPI_SHORT_INT, &dp_type_int16_at_int32, PAIR),
    NAMED(MPI_2INT, &dp_type_int32_at_int32, PAIR),
    NAMED(MPI_LONG_INT, &dp_type_int64_at_int32, PAIR),
    NAMED(MPI_FLOAT_INT, &dp_type_float_at_int32, PAIR),
    NAMED(MPI_DOUBLE_INT, &dp_type_double_at_int32, PAIR),
    NAMED(MPI_LONG_DOUBLE_INT, &dp_type_long_double_at_int32, PAIR),
    NAMED(MPI_2INTEGER, &dp_type_int32_at_int32, PAIR),
    NAMED(MPI_2REAL, &dp_type_float_at_float, PAIR),
    NAMED(MPI_2DOUBLE_PRECISION, &dp_type_double_at_double, PAIR),

    NAMED(MPI_CHARACTER, &dp_type_int8, INTEGER),
    NAMED(MPI_INTEGER, &dp_type_int32, INTEGER),
    NAMED(MPI_INTEGER1, &dp_type_int8, INTEGER),
    NAMED(MPI_INTEGER2, &dp_type_int16, INTEGER),
    NAMED(MPI_INTEGER4, &dp_type_int32, INTEGER),
    NAMED(MPI_INTEGER8, &dp_type_int64, INTEGER),
    NAMED(MPI_INTEGER16, &dp_type_int128, INTEGER),
    NAMED(MPI_LOGICAL, &dp_type_int32, TRUTH),
    NAMED(MPI_LOGICAL1, &dp_type_int8, TRUTH),
    NAMED(MPI_LOGICAL2, &dp_type_int16, TRUTH),
    NAMED(MPI_LOGICAL4, &dp_type_int32, TRUTH),
    NAMED(MPI_LOGICAL8, &dp_type_int64, TRUTH),
    NAMED(MPI_LOGICAL16, &dp_type_int128, TRUTH),
    NAMED(MPI_REAL, &dp_type_float, REAL),
    NAMED(MPI_DOUBLE_PRECISION, &dp_type_double, REAL),
    NAMED(MPI_REAL2, &dp_type_uint16, OPAQUE),
    NAMED(MPI_REAL4, &dp_type_float, REAL),
    NAMED(MPI_REAL8, &dp_type_double, REAL),
    NAMED(MPI_REAL16, &dp_type_quad, REAL),
    NAMED(MPI_COMPLEX, &dp_type_float_complex, COMPLEX),
    NAMED(MPI_DOUBLE_COMPLEX, &dp_type_double_complex, COMPLEX),
    NAMED(MPI_COMPLEX4, &dp_type_uint32, OPAQUE),
    NAMED(MPI_COMPLEX8, &dp_type_float_complex, COMPLEX),
    NAMED(MPI_COMPLEX16, &dp_type_double_complex, COMPLEX),
    NAMED(MPI_COMPLEX32, &dp_type_quad_complex, COMPLEX),
};

static bool match_size(struct dp_mpi_call *call, int typeclass, int size, MPI_Datatype *datatype)
{
    static const struct {
        int typeclass;
        MPI_Datatype types[5];
    } classes[] = {
        {MPI_TYPECLASS_INTEGER, {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16}},
        {MPI_TYPECLASS_REAL, {MPI_REAL4, MPI_REAL8, MPI_REAL16}},
        {MPI_TYPECLASS_COMPLEX, {MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32}},
    };
    for (size_t i = 0; i < DP_COUNT_OF(classes); i++) {
        for (size_t j = 0; classes[i].typeclass == typeclass && j < DP_COUNT_OF(classes[i].types); j++) {
            const struct dp_mpi_recipe *named = dp_mpi_named_type(classes[i].types[j]);
            if (named && named->layout->size == (size_t)size) {
                *datatype = named->handle;
                return true;
            }
        }
    }
    return dp_mpi_fail(call, MPI_ERR_ARG, "no type of class %d has %d bytes", typeclass, size);
}

int PMPI_Type_match_size(int typeclass, int size, MPI_Datatype *datatype)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_match_size);
    if (dp_mpi_pointer(&call, datatype, "datatype"))
        match_size(&call, typeclass, size, datatype);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_match_size);
