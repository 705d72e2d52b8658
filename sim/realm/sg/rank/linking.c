#include "realm/sg/rank/linking.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

struct dp_loan {
    void *home, *copy;
    size_t size;
    void ***users; /* the table entries through which libraries reach it */
    size_t user_count;
};

static bool is_shared_variable(const struct dp_imports *first_program, uintptr_t address)
{
    for (size_t i = 0; i < first_program->count; i++)
        if (first_program->items[i].address == address)
            return dp_copies_shared_variable(first_program->objects, &first_program->items[i]);
    return false;
}

/* Whether `address` belongs to another program. A wrapper belongs to none. */
static bool is_foreign(const struct dp_objects *objects, const struct dp_imports *first_program,
                       uintptr_t address)
{
    if (!address || dp_objects_at(objects, address))
        return false;
    return dp_is_in_a_program(address) && !is_shared_variable(first_program, address);
}

bool dp_link_apart(const struct dp_imports *imports, const struct dp_imports *fresh,
                   const struct dp_imports *first_program, struct dp_error *error)
{
    const struct dp_objects *objects = imports->objects;
    for (const struct dp_import *import = fresh->items; import < fresh->items + fresh->count; import++) {
        if (import->object->kind != DP_OBJECT_OWN || import->is_copy ||
            !is_foreign(objects, first_program, dp_import_target(import)))
            continue;
        if (!dp_object_write(import->object, import->address, (uintptr_t)dlsym(objects->scope, import->name)))
            return DP_FAIL(error, "cannot link its %s: %s", import->name, strerror(errno));
    }
    for (const struct dp_import *import = imports->items; import < imports->items + imports->count;
         import++) {
        if (import->object->kind != DP_OBJECT_OWN || import->is_copy)
            continue;
        /* A call that has not been made yet leads back into its own object. */
        uintptr_t target = dp_import_target(import);
        if (dp_object_contains(import->object, target) && !import->is_table_entry &&
            dp_objects_at(first_program->objects, import->address))
            target = (uintptr_t)dlsym(RTLD_DEFAULT, import->name);
        if (is_foreign(objects, first_program, target))
            return DP_FAIL(error, "it shares %s with another program, to whose '%s' that library is bound",
                           import->object->name, import->name);
    }
    return true;
}

static bool find_users(struct dp_loan *loan, const struct dp_imports *imports, struct dp_heap *heap)
{
    for (const struct dp_import *import = imports->items; import < imports->items + imports->count;
         import++) {
        const void *target = import->is_table_entry ? (void *)dp_import_target(import) : NULL;
        if (target != loan->home && target != loan->copy)
            continue;
        if (!dp_object_unseal(import->object, import->address, import->size))
            return false;
        DP_APPEND(heap, loan->users, loan->user_count, (void **)import->address);
    }
    return true;
}

/* The first executable may have moved a runtime's variable for good. */
static void *home_of(const struct dp_objects *objects, const struct dp_import *copy)
{
    const struct dp_object *library = dp_copied_library(objects, copy);
    void *moved = library && library->kind != DP_OBJECT_OWN ? dlsym(RTLD_DEFAULT, copy->name) : NULL;
    return moved || !library ? moved : dp_object_definition(library, copy->name);
}

/* The wrappers use such variables too. */
static struct dp_imports list_own_imports(struct dp_heap *heap)
{
    struct dp_objects loaded = dp_loaded_objects(), *simulator = DP_NEW(heap, struct dp_objects);
    DP_APPEND(heap, simulator->items, simulator->count, *dp_objects_at(&loaded, (uintptr_t)list_own_imports));
    dp_free(loaded.items);
    return dp_imports_list(simulator, heap);
}

bool dp_loans_arrange(struct dp_loans *loans, const struct dp_imports *imports, struct dp_heap *heap,
                      struct dp_error *error)
{
    const struct dp_imports wrappers = list_own_imports(heap);
    for (const struct dp_import *copy = imports->items; copy < imports->items + imports->count; copy++) {
        if (!copy->is_copy)
            continue;
        struct dp_loan loan = {home_of(imports->objects, copy), (void *)copy->address, .size = copy->size};
        if (!loan.home)
            return DP_FAIL(error, "none of its libraries defines %s", copy->name);
        const bool is_constant = dp_object_is_sealed(copy->object, copy->address);
        if (is_constant ? !dp_object_unseal(copy->object, copy->address, copy->size)
                        : !find_users(&loan, imports, heap) || !find_users(&loan, &wrappers, heap))
            return DP_FAIL(error, "cannot link its %s: %s", copy->name, strerror(errno));
        if (is_constant)
            memcpy(loan.copy, loan.home, loan.size);
        else
            DP_APPEND(heap, loans->items, loans->count, loan);
    }
    return true;
}

static void move(const struct dp_loan *loan, void *to, const void *from)
{
    memcpy(to, from, loan->size);
    for (size_t i = 0; i < loan->user_count; i++)
        *loan->users[i] = to;
}

void dp_loans_take(const struct dp_loans *loans)
{
    for (size_t i = 0; i < loans->count; i++)
        move(&loans->items[i], loans->items[i].copy, loans->items[i].home);
}

void dp_loans_return(const struct dp_loans *loans)
{
    for (size_t i = 0; i < loans->count; i++)
        move(&loans->items[i], loans->items[i].home, loans->items[i].copy);
}
