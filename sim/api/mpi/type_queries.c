/* Questions about a datatype, and arithmetic on addresses. */
#include "api/mpi/datatypes.h"

/* The type's layout, or null if the handle or the place for the answer is bad. */
static const struct dp_type *ask(struct dp_mpi_call *call, MPI_Datatype handle, const void *answer,
                                 const char *name)
{
    const struct dp_type *type = dp_mpi_layout(call, handle);
    return type && dp_mpi_pointer(call, answer, name) ? type : NULL;
}

int PMPI_Type_size(MPI_Datatype datatype, int *size)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_size);
    const struct dp_type *type = ask(&call, datatype, size, "size");
    if (type)
        *size = dp_mpi_int_or_undefined(type->size);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_size);

int PMPI_Type_size_x(MPI_Datatype datatype, MPI_Count *size)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_size_x);
    const struct dp_type *type = ask(&call, datatype, size, "size");
    if (type)
        *size = (MPI_Count)type->size;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_size_x);

int PMPI_Type_extent(MPI_Datatype datatype, MPI_Aint *extent)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_extent);
    const struct dp_type *type = ask(&call, datatype, extent, "extent");
    if (type)
        *extent = type->extent;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_extent);

int PMPI_Type_lb(MPI_Datatype datatype, MPI_Aint *displacement)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_lb);
    const struct dp_type *type = ask(&call, datatype, displacement, "displacement");
    if (type)
        *displacement = type->lower_bound;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_lb);

int PMPI_Type_ub(MPI_Datatype datatype, MPI_Aint *displacement)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_ub);
    const struct dp_type *type = ask(&call, datatype, displacement, "displacement");
    if (type)
        *displacement = type->lower_bound + type->extent;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_ub);

/* MPI_Count and MPI_Aint are the same type, so this serves the _x forms too. */
static int get_extent(struct dp_mpi_call call, MPI_Datatype datatype, bool is_true, MPI_Aint *lb,
                      MPI_Aint *extent)
{
    const struct dp_type *type = ask(&call, datatype, lb, "the lower bound");
    if (type && dp_mpi_pointer(&call, extent, "the extent")) {
        *lb = is_true ? type->true_lower_bound : type->lower_bound;
        *extent = is_true ? type->true_extent : type->extent;
    }
    return dp_mpi_return(&call);
}

int PMPI_Type_get_extent(MPI_Datatype datatype, MPI_Aint *lb, MPI_Aint *extent)
{
    return get_extent(DP_MPI_CALL(Type_get_extent), datatype, false, lb, extent);
}
DP_MPI_ALIAS(Type_get_extent);

int PMPI_Type_get_extent_x(MPI_Datatype datatype, MPI_Count *lb, MPI_Count *extent)
{
    return get_extent(DP_MPI_CALL(Type_get_extent_x), datatype, false, lb, extent);
}
DP_MPI_ALIAS(Type_get_extent_x);

int PMPI_Type_get_true_extent(MPI_Datatype datatype, MPI_Aint *true_lb, MPI_Aint *true_extent)
{
    return get_extent(DP_MPI_CALL(Type_get_true_extent), datatype, true, true_lb, true_extent);
}
DP_MPI_ALIAS(Type_get_true_extent);

int PMPI_Type_get_true_extent_x(MPI_Datatype datatype, MPI_Count *true_lb, MPI_Count *true_extent)
{
    return get_extent(DP_MPI_CALL(Type_get_true_extent_x), datatype, true, true_lb, true_extent);
}
DP_MPI_ALIAS(Type_get_true_extent_x);

int PMPI_Type_get_envelope(MPI_Datatype datatype, int *num_integers, int *num_addresses, int *num_datatypes,
                           int *combiner)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_get_envelope);
    const struct dp_mpi_recipe *recipe = dp_mpi_recipe(&call, datatype);
    if (recipe && dp_mpi_pointer(&call, num_integers, "num_integers") &&
        dp_mpi_pointer(&call, num_addresses, "num_addresses") &&
        dp_mpi_pointer(&call, num_datatypes, "num_datatypes") &&
        dp_mpi_pointer(&call, combiner, "combiner")) {
        *num_integers = dp_mpi_int_or_undefined(recipe->integer_count);
        *num_addresses = (int)recipe->address_count;
        *num_datatypes = (int)recipe->type_count;
        *combiner = recipe->combiner;
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_get_envelope);

static bool has_room(struct dp_mpi_call *call, const void *array, int room, size_t needed, const char *name)
{
    if (room < (ptrdiff_t)needed)
        return dp_mpi_fail(call, MPI_ERR_ARG, "%s has room for %d items, and %zu are needed", name, room,
                           needed);
    return needed == 0 || dp_mpi_pointer(call, array, name);
}

int PMPI_Type_get_contents(MPI_Datatype datatype, int max_integers, int max_addresses, int max_datatypes,
                           int integers[], MPI_Aint addresses[], MPI_Datatype datatypes[])
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_get_contents);
    const struct dp_mpi_recipe *recipe = dp_mpi_recipe(&call, datatype);
    if (recipe && recipe->combiner == MPI_COMBINER_NAMED) {
        dp_mpi_fail(&call, MPI_ERR_TYPE, "%s is predefined, and has no contents", recipe->name);
    } else if (recipe &&
               has_room(&call, integers, max_integers, recipe->integer_count, "the array of integers") &&
               has_room(&call, addresses, max_addresses, recipe->address_count, "the array of addresses") &&
               has_room(&call, datatypes, max_datatypes, recipe->type_count, "the array of datatypes")) {
        for (size_t i = 0; i < recipe->integer_count; i++)
            integers[i] = recipe->integers[i];
        for (size_t i = 0; i < recipe->address_count; i++)
            addresses[i] = recipe->addresses[i];
        for (size_t i = 0; i < recipe->type_count; i++)
            datatypes[i] = dp_mpi_type_handle(&call, recipe->types[i]);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_get_contents);

static int get_address(struct dp_mpi_call call, const void *location, MPI_Aint *address)
{
    if (dp_mpi_pointer(&call, address, "address"))
        *address = (MPI_Aint)location;
    return dp_mpi_return(&call);
}

int PMPI_Get_address(const void *location, MPI_Aint *address)
{
    return get_address(DP_MPI_CALL(Get_address), location, address);
}
DP_MPI_ALIAS(Get_address);

int PMPI_Address(const void *location, MPI_Aint *address)
{
    return get_address(DP_MPI_CALL(Address), location, address);
}
DP_MPI_ALIAS(Address);

MPI_Aint PMPI_Aint_add(MPI_Aint base, MPI_Aint disp)
{
    return (MPI_Aint)((uintptr_t)base + (uintptr_t)disp);
}
DP_MPI_ALIAS(Aint_add);

MPI_Aint PMPI_Aint_diff(MPI_Aint addr1, MPI_Aint addr2)
{
    return (MPI_Aint)((uintptr_t)addr1 - (uintptr_t)addr2);
}
DP_MPI_ALIAS(Aint_diff);
