/* The life of a datatype's handle. */
#include "api/mpi/datatypes.h"

#include "api/mpi/core.h"
#include "base/map.h"

/* No object lies in the first page, so a lower address cannot be an absolute one. */
enum { LOWEST_ADDRESS = 4096 };

struct dp_mpi_datatypes {
    struct dp_map named;           /* by handle; each is made on first use */
    struct dp_mpi_datatype *freed; /* while they were lent */
};

static struct dp_mpi_datatypes *datatypes_of(struct dp_mpi_call *call)
{
    if (!call->mpi->datatypes) {
        call->mpi->datatypes = DP_NEW(&call->self->heap, struct dp_mpi_datatypes);
        call->mpi->datatypes->named.heap = &call->self->heap;
    }
    return call->mpi->datatypes;
}

/* Null for a named type, whose recipe is a constant. */
static struct dp_mpi_recipe *counted(const struct dp_mpi_recipe *recipe)
{
    return recipe->combiner == MPI_COMBINER_NAMED ? NULL : (struct dp_mpi_recipe *)(uintptr_t)recipe;
}

static const struct dp_mpi_recipe *retain(const struct dp_mpi_recipe *recipe)
{
    if (counted(recipe))
        counted(recipe)->users++;
    return recipe;
}

/* A list instead of recursion, since types may nest to any depth. */
static void release(const struct dp_mpi_recipe *recipe)
{
    struct dp_mpi_recipe *unused = counted(recipe);
    if (!unused || --unused->users)
        return;
    while (unused) {
        struct dp_mpi_recipe *next = unused->next_unused;
        for (size_t i = 0; i < unused->type_count; i++) {
            struct dp_mpi_recipe *ingredient = counted(unused->types[i]);
            if (ingredient && --ingredient->users == 0) {
                ingredient->next_unused = next;
                next = ingredient;
            }
        }
        dp_type_release(unused->layout);
        dp_free(unused);
        unused = next;
    }
}

static struct dp_mpi_datatype *derived_type(struct dp_mpi_call *call, MPI_Datatype handle, bool may_be_freed)
{
    struct dp_mpi_datatype *datatype = dp_mpi_handle_object(call->mpi, DP_MPI_DATATYPE, (uintptr_t)handle);
    if (datatype && (may_be_freed || !datatype->is_freed))
        return datatype;
    dp_mpi_fail(call, MPI_ERR_TYPE, "the datatype is %s",
                handle == MPI_DATATYPE_NULL ? "MPI_DATATYPE_NULL" : "invalid or was freed");
    return NULL;
}

const struct dp_mpi_recipe *dp_mpi_recipe(struct dp_mpi_call *call, MPI_Datatype handle)
{
    const struct dp_mpi_recipe *named = dp_mpi_named_type(handle);
    if (named)
        return named;
    const struct dp_mpi_datatype *datatype = derived_type(call, handle, true);
    return datatype ? datatype->recipe : NULL;
}

const struct dp_type *dp_mpi_layout(struct dp_mpi_call *call, MPI_Datatype handle)
{
    const struct dp_mpi_recipe *recipe = dp_mpi_recipe(call, handle);
    return recipe ? recipe->layout : NULL;
}

struct dp_mpi_datatype *dp_mpi_datatype(struct dp_mpi_call *call, MPI_Datatype handle)
{
    const struct dp_mpi_recipe *named = dp_mpi_named_type(handle);
    if (!named)
        return derived_type(call, handle, false);

    struct dp_map *made = &datatypes_of(call)->named;
    struct dp_mpi_datatype *datatype = dp_map_get(made, (uintptr_t)handle);
    if (!datatype) {
        datatype = DP_NEW(&call->self->heap, struct dp_mpi_datatype);
        *datatype = (struct dp_mpi_datatype){.handle = handle, .recipe = named, .is_committed = true};
        dp_mpi_copy_string(datatype->name, sizeof datatype->name, named->name);
        dp_map_put(made, (uintptr_t)handle, datatype);
    }
    return datatype;
}

bool dp_mpi_type(struct dp_mpi_call *call, MPI_Datatype handle, const struct dp_type **type)
{
    const struct dp_mpi_recipe *recipe = dp_mpi_named_type(handle);
    if (!recipe) {
        const struct dp_mpi_datatype *datatype = derived_type(call, handle, false);
        if (!datatype)
            return false;
        if (!datatype->is_committed)
            return dp_mpi_fail(call, MPI_ERR_TYPE, "the datatype is not committed");
        recipe = datatype->recipe;
    }
    *type = recipe->layout;
    return true;
}

bool dp_mpi_not_negative(struct dp_mpi_call *call, MPI_Count value, int error_class, const char *name)
{
    return value >= 0 || dp_mpi_fail(call, error_class, "%s is negative (%lld)", name, (long long)value);
}

bool dp_mpi_buffer(struct dp_mpi_call *call, const void *base, MPI_Count count, MPI_Datatype type,
                   struct dp_buffer *buffer)
{
    const struct dp_type *layout;
    if (!dp_mpi_not_negative(call, count, MPI_ERR_COUNT, "the count") || !dp_mpi_type(call, type, &layout))
        return false;

    ptrdiff_t size, span;
    if (__builtin_mul_overflow(count, (ptrdiff_t)layout->size, &size) ||
        __builtin_mul_overflow(count, layout->extent, &span))
        return dp_mpi_fail(call, MPI_ERR_COUNT, "%lld items of this datatype exceed the address space",
                           (long long)count);
    if (base == MPI_IN_PLACE)
        return dp_mpi_fail(call, MPI_ERR_BUFFER, "MPI_IN_PLACE is not allowed for this buffer");
    if (!base && size && layout->true_lower_bound < LOWEST_ADDRESS)
        return dp_mpi_fail(call, MPI_ERR_BUFFER,
                           "the buffer is null, and its datatype has no absolute addresses");
    *buffer = dp_items(base, (size_t)count, layout);
    return true;
}

static struct dp_mpi_datatype *new_datatype(struct dp_mpi_call *call, const struct dp_mpi_recipe *recipe)
{
    struct dp_mpi_datatype *datatype = DP_NEW(&call->self->heap, struct dp_mpi_datatype);
    datatype->recipe = retain(recipe);
    datatype->handle = (MPI_Datatype)dp_mpi_handle_new(call->mpi, DP_MPI_DATATYPE, datatype);
    return datatype;
}

static void destroy(struct dp_mpi_call *call, struct dp_mpi_datatype *datatype)
{
    dp_mpi_handle_free(call->mpi, (uintptr_t)datatype->handle);
    release(datatype->recipe);
    dp_free(datatype);
}

MPI_Datatype dp_mpi_type_handle(struct dp_mpi_call *call, const struct dp_mpi_recipe *recipe)
{
    if (recipe->combiner == MPI_COMBINER_NAMED)
        return recipe->handle;
    struct dp_mpi_datatype *datatype = new_datatype(call, recipe);
    datatype->is_committed = true;
    return datatype->handle;
}

/* One block holds the recipe and its three arrays. */
static struct dp_mpi_recipe *new_recipe(struct dp_heap *heap, const struct dp_mpi_contents *contents)
{
    const size_t types = (size_t)contents->type_count, addresses = (size_t)contents->address_count;
    size_t integers = 0;
    for (size_t i = 0; i < DP_COUNT_OF(contents->integers); i++)
        integers += (size_t)contents->integers[i].count;

    struct dp_mpi_recipe *recipe = dp_alloc(heap, sizeof *recipe + types * sizeof *recipe->types +
                                                      addresses * sizeof(MPI_Aint) + integers * sizeof(int));
    recipe->combiner = contents->combiner;
    recipe->types = (void *)(recipe + 1);
    recipe->addresses = (void *)(recipe->types + types);
    recipe->integers = (void *)(recipe->addresses + addresses);
    return recipe;
}

bool dp_mpi_derive(struct dp_mpi_call *call, const struct dp_type *layout,
                   const struct dp_mpi_contents *contents, MPI_Datatype *newtype)
{
    if (!layout)
        return dp_mpi_fail(call, MPI_ERR_ARG, "the new datatype's size or bounds exceed the address space");
    if (!dp_mpi_pointer(call, newtype, "newtype")) {
        dp_type_release(layout);
        return false;
    }

    struct dp_mpi_recipe *recipe = new_recipe(&call->self->heap, contents);
    recipe->layout = layout;
    recipe->families = ~0U;
    for (size_t i = 0; i < DP_COUNT_OF(contents->integers); i++)
        for (int j = 0; j < contents->integers[i].count; j++)
            recipe->integers[recipe->integer_count++] = contents->integers[i].items[j];
    for (int i = 0; i < contents->address_count; i++)
        recipe->addresses[recipe->address_count++] = contents->addresses[i];
    for (int i = 0; i < contents->type_count; i++) {
        const struct dp_mpi_recipe *ingredient = retain(dp_mpi_recipe(call, contents->types[i]));
        recipe->types[recipe->type_count++] = ingredient;
        if (ingredient->layout->size)
            recipe->families &= ingredient->families;
    }
    *newtype = new_datatype(call, recipe)->handle;
    return true;
}

static void duplicate(struct dp_mpi_call *call, const struct dp_mpi_datatype *old, MPI_Datatype *newtype)
{
    const struct dp_part whole = {.count = 1, .type = old->recipe->layout};
    const struct dp_mpi_contents contents = {MPI_COMBINER_DUP, .types = &old->handle, .type_count = 1};
    if (!dp_mpi_derive(call, dp_type_listed(&call->self->heap, &whole, 1), &contents, newtype))
        return;

    struct dp_mpi_datatype *copy = dp_mpi_datatype(call, *newtype);
    copy->is_committed = old->is_committed;
    if (!dp_mpi_attributes_copy(call, DP_MPI_DATATYPE, old->handle, &old->attributes, &copy->attributes)) {
        dp_mpi_attributes_clear(call, DP_MPI_DATATYPE, copy->handle, &copy->attributes);
        destroy(call, copy);
        *newtype = MPI_DATATYPE_NULL;
    }
}

int PMPI_Type_dup(MPI_Datatype oldtype, MPI_Datatype *newtype)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_dup);
    const struct dp_mpi_datatype *old = dp_mpi_datatype(&call, oldtype);
    if (old)
        duplicate(&call, old, newtype);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_dup);

static struct dp_mpi_datatype *datatype_at(struct dp_mpi_call *call, const MPI_Datatype *handle)
{
    return dp_mpi_pointer(call, handle, "datatype") ? dp_mpi_datatype(call, *handle) : NULL;
}

int PMPI_Type_commit(MPI_Datatype *datatype)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_commit);
    struct dp_mpi_datatype *object = datatype_at(&call, datatype);
    if (object)
        object->is_committed = true;
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_commit);

/* A reduction under way holds its type's layout, so a lent handle lasts while anything else does. */
static void retire(struct dp_mpi_call *call, struct dp_mpi_datatype *datatype)
{
    struct dp_mpi_datatype **link = &datatypes_of(call)->freed;
    datatype->is_freed = true;
    datatype->next_freed = *link;
    *link = datatype;
    while ((datatype = *link)) {
        if (datatype->is_lent && dp_type_is_shared(datatype->recipe->layout)) {
            link = &datatype->next_freed;
        } else {
            *link = datatype->next_freed;
            destroy(call, datatype);
        }
    }
}

int PMPI_Type_free(MPI_Datatype *datatype)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_free);
    struct dp_mpi_datatype *object = datatype_at(&call, datatype);
    if (object && object->recipe->combiner == MPI_COMBINER_NAMED) {
        dp_mpi_fail(&call, MPI_ERR_TYPE, "%s is predefined, and cannot be freed", object->recipe->name);
    } else if (object &&
               dp_mpi_attributes_clear(&call, DP_MPI_DATATYPE, object->handle, &object->attributes)) {
        retire(&call, object);
        *datatype = MPI_DATATYPE_NULL;
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_free);

int PMPI_Type_set_name(MPI_Datatype datatype, const char *type_name)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_set_name);
    struct dp_mpi_datatype *object = dp_mpi_datatype(&call, datatype);
    if (object && dp_mpi_pointer(&call, type_name, "type_name"))
        dp_mpi_store_name(object->name, sizeof object->name, type_name);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Type_set_name);

int PMPI_Type_get_name(MPI_Datatype datatype, char *type_name, int *resultlen)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_get_name);
    const struct dp_mpi_datatype *object =
        datatype == MPI_DATATYPE_NULL ? NULL : dp_mpi_datatype(&call, datatype);
    if (call.error)
        return dp_mpi_return(&call);
    return dp_mpi_answer_string(&call, type_name, MPI_MAX_OBJECT_NAME, resultlen,
                                object ? object->name : "MPI_DATATYPE_NULL");
}
DP_MPI_ALIAS(Type_get_name);
