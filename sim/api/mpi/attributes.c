/* Values cached on communicators and datatypes. A callback may call MPI, even on the object that it is run
 * for, so no place in a list of attributes is kept across one. */
#include "api/mpi/datatypes.h"

typedef void any_function(void);

/* The ABI's predefined callbacks are marks, not code: null does nothing, and this one copies the value. */
#define COPY_THE_VALUE ((any_function *)MPI_COMM_DUP_FN)

/* Its handle lives until the program has freed it and no attribute has it. */
struct keyval {
    int handle;
    enum dp_mpi_kind kind; /* of the objects that it is for */
    any_function *on_copy, *on_delete;
    void *extra_state;
    size_t users;
    bool is_freed;
};

struct dp_mpi_attribute {
    struct dp_mpi_attribute *older, *newer;
    struct keyval *keyval;
    void *value;
    bool is_being_deleted;
};

/* An object with attributes. They are null if its handle was bad. */
struct owner {
    enum dp_mpi_kind kind;
    void *handle;
    struct dp_mpi_attributes *attributes;
};

static struct owner comm_owner(struct dp_mpi_call *call, MPI_Comm handle)
{
    return (struct owner){DP_MPI_COMM, handle, dp_mpi_comm(call, handle) ? &call->comm->attributes : NULL};
}

static struct owner type_owner(struct dp_mpi_call *call, MPI_Datatype handle)
{
    struct dp_mpi_datatype *datatype = dp_mpi_datatype(call, handle);
    return (struct owner){DP_MPI_DATATYPE, handle, datatype ? &datatype->attributes : NULL};
}

static bool is_predefined(enum dp_mpi_kind kind, int key)
{
    return kind == DP_MPI_COMM && key >= MPI_TAG_UB && key <= MPI_UNIVERSE_SIZE;
}

/* Null for one that is not set. */
static const int *predefined_value(const struct dp_mpi_call *call, int key)
{
    static const int tag_bound = INT_MAX, any_rank = MPI_ANY_SOURCE, no_rank = MPI_PROC_NULL, yes = 1;
    switch (key) {
    case MPI_TAG_UB:
        return &tag_bound;
    case MPI_IO:
        return &any_rank;
    case MPI_HOST:
        return &no_rank;
    case MPI_WTIME_IS_GLOBAL:
        return &yes;
    case MPI_LASTUSEDCODE:
        return &call->mpi->last_error_code;
    case MPI_APPNUM:
        return call->self->job->rank_placements ? &call->self->job->rank_placements[call->self->rank].app
                                                : NULL;
    case MPI_UNIVERSE_SIZE:
        return &call->self->job->facts.rank_count;
    default:
        return NULL;
    }
}

static struct keyval *find_keyval(struct dp_mpi_call *call, enum dp_mpi_kind kind, int key)
{
    struct keyval *keyval = dp_mpi_handle_object(call->mpi, DP_MPI_KEYVAL, (uintptr_t)key);
    if (keyval && keyval->kind == kind)
        return keyval;
    if (keyval)
        dp_mpi_fail(call, MPI_ERR_KEYVAL, "the keyval is for another kind of object");
    else
        dp_mpi_fail(call, MPI_ERR_KEYVAL, "the keyval is %s",
                    is_predefined(kind, key) ? "predefined" : "invalid or was freed");
    return NULL;
}

static void release_keyval(struct dp_mpi_call *call, struct keyval *keyval)
{
    if (--keyval->users == 0) {
        dp_mpi_handle_free(call->mpi, (uintptr_t)keyval->handle);
        dp_free(keyval);
    }
}

static struct dp_mpi_attribute *find_attribute(const struct dp_mpi_attributes *attributes,
                                               const struct keyval *keyval)
{
    return dp_map_get(&attributes->by_keyval, (uint64_t)keyval->handle);
}

/* The attribute takes over the caller's use of the keyval. */
static void add_attribute(struct dp_mpi_call *call, struct dp_mpi_attributes *attributes,
                          struct keyval *keyval, void *value)
{
    struct dp_mpi_attribute *attribute = DP_NEW(&call->self->heap, struct dp_mpi_attribute);
    *attribute = (struct dp_mpi_attribute){.older = attributes->newest, .keyval = keyval, .value = value};
    if (attribute->older)
        attribute->older->newer = attribute;
    attributes->newest = attribute;
    attributes->by_keyval.heap = &call->self->heap;
    dp_map_put(&attributes->by_keyval, (uint64_t)keyval->handle, attribute);
}

/* The call fails with the callback's own code, if that is one. */
static bool check_callback(struct dp_mpi_call *call, int code, const char *name)
{
    const bool is_code = code > MPI_SUCCESS && code <= call->mpi->last_error_code &&
                         (code <= MPI_ERR_ABI || code > MPI_ERR_LASTCODE);
    return code == MPI_SUCCESS || dp_mpi_fail(call, is_code ? code : MPI_ERR_OTHER,
                                              "an attribute's %s callback returned %d", name, code);
}

static int run_delete_callback(const struct keyval *keyval, void *owner, void *value)
{
    if (!keyval->on_delete)
        return MPI_SUCCESS;
    if (keyval->kind == DP_MPI_COMM)
        return ((MPI_Comm_delete_attr_function *)keyval->on_delete)(owner, keyval->handle, value,
                                                                    keyval->extra_state);
    return ((MPI_Type_delete_attr_function *)keyval->on_delete)(owner, keyval->handle, value,
                                                                keyval->extra_state);
}

static int run_copy_callback(const struct keyval *keyval, void *owner, void *value, void **copy,
                             int *is_copied)
{
    if (!keyval->on_copy || keyval->on_copy == COPY_THE_VALUE) {
        *copy = value;
        *is_copied = keyval->on_copy == COPY_THE_VALUE;
        return MPI_SUCCESS;
    }
    if (keyval->kind == DP_MPI_COMM)
        return ((MPI_Comm_copy_attr_function *)keyval->on_copy)(owner, keyval->handle, keyval->extra_state,
                                                                value, copy, is_copied);
    return ((MPI_Type_copy_attr_function *)keyval->on_copy)(owner, keyval->handle, keyval->extra_state, value,
                                                            copy, is_copied);
}

/* The attribute stays if its callback fails. */
static bool remove_attribute(struct dp_mpi_call *call, struct owner owner, struct dp_mpi_attribute *attribute)
{
    if (attribute->is_being_deleted)
        return dp_mpi_fail(call, MPI_ERR_OTHER, "an attribute cannot be deleted by its own delete callback");
    attribute->is_being_deleted = true;
    const int code = run_delete_callback(attribute->keyval, owner.handle, attribute->value);
    attribute->is_being_deleted = false;
    if (!check_callback(call, code, "delete"))
        return false;

    *(attribute->newer ? &attribute->newer->older : &owner.attributes->newest) = attribute->older;
    if (attribute->older)
        attribute->older->newer = attribute->newer;
    dp_map_remove(&owner.attributes->by_keyval, (uint64_t)attribute->keyval->handle);
    if (!owner.attributes->newest)
        dp_map_clear(&owner.attributes->by_keyval);
    release_keyval(call, attribute->keyval);
    dp_free(attribute);
    return true;
}

bool dp_mpi_attributes_clear(struct dp_mpi_call *call, enum dp_mpi_kind kind, void *owner,
                             struct dp_mpi_attributes *attributes)
{
    while (attributes->newest)
        if (!remove_attribute(call, (struct owner){kind, owner, attributes}, attributes->newest))
            return false;
    return true;
}

bool dp_mpi_attributes_copy(struct dp_mpi_call *call, enum dp_mpi_kind kind, void *owner,
                            const struct dp_mpi_attributes *from, struct dp_mpi_attributes *to)
{
    struct keyval **keyvals = NULL;
    size_t count = 0;
    for (const struct dp_mpi_attribute *attribute = from->newest; attribute; attribute = attribute->older) {
        DP_ASSERT(attribute->keyval->kind == kind);
        attribute->keyval->users++;
        DP_APPEND(&call->self->heap, keyvals, count, attribute->keyval);
    }

    bool is_well = true;
    while (count) {
        struct keyval *oldest = keyvals[--count];
        const struct dp_mpi_attribute *attribute = find_attribute(from, oldest);
        void *copy = NULL;
        int is_copied = false;
        if (is_well && attribute)
            is_well = check_callback(
                call, run_copy_callback(oldest, owner, attribute->value, &copy, &is_copied), "copy");
        if (is_well && is_copied)
            add_attribute(call, to, oldest, copy);
        else
            release_keyval(call, oldest);
    }
    dp_free(keyvals);
    return is_well;
}

static int create_keyval(struct dp_mpi_call call, enum dp_mpi_kind kind, any_function *on_copy,
                         any_function *on_delete, int *key, void *extra_state)
{
    if (dp_mpi_pointer(&call, key, "keyval")) {
        struct keyval *keyval = DP_NEW(&call.self->heap, struct keyval);
        *key = (int)dp_mpi_handle_new(call.mpi, DP_MPI_KEYVAL, keyval);
        *keyval = (struct keyval){*key, kind, on_copy, on_delete, extra_state, .users = 1};
    }
    return dp_mpi_return(&call);
}

/* Libraries free a keyval in its delete callback, so once for each attribute. Only the first time counts. */
static int free_keyval(struct dp_mpi_call call, enum dp_mpi_kind kind, int *key)
{
    struct keyval *keyval = dp_mpi_pointer(&call, key, "keyval") ? find_keyval(&call, kind, *key) : NULL;
    if (keyval) {
        *key = MPI_KEYVAL_INVALID;
        if (!keyval->is_freed) {
            keyval->is_freed = true;
            release_keyval(&call, keyval);
        }
    }
    return dp_mpi_return(&call);
}

static int set(struct dp_mpi_call *call, struct owner owner, int key, void *value)
{
    struct keyval *keyval = owner.attributes ? find_keyval(call, owner.kind, key) : NULL;
    if (keyval) {
        struct dp_mpi_attribute *old = find_attribute(owner.attributes, keyval);
        keyval->users++;
        if (!old || remove_attribute(call, owner, old))
            add_attribute(call, owner.attributes, keyval, value);
        else
            release_keyval(call, keyval);
    }
    return dp_mpi_return(call);
}

static int get(struct dp_mpi_call *call, struct owner owner, int key, void *value, int *flag)
{
    if (!owner.attributes || !dp_mpi_pointer(call, value, "attribute_val") ||
        !dp_mpi_pointer(call, flag, "flag"))
        return dp_mpi_return(call);

    if (is_predefined(owner.kind, key)) {
        const int *number = predefined_value(call, key);
        *flag = number != NULL;
        if (number)
            memcpy(value, &number, sizeof number);
        return dp_mpi_return(call);
    }
    const struct keyval *keyval = find_keyval(call, owner.kind, key);
    if (keyval) {
        const struct dp_mpi_attribute *attribute = find_attribute(owner.attributes, keyval);
        *flag = attribute != NULL;
        if (attribute)
            memcpy(value, &attribute->value, sizeof attribute->value);
    }
    return dp_mpi_return(call);
}

static int unset(struct dp_mpi_call *call, struct owner owner, int key)
{
    const struct keyval *keyval = owner.attributes ? find_keyval(call, owner.kind, key) : NULL;
    struct dp_mpi_attribute *attribute = keyval ? find_attribute(owner.attributes, keyval) : NULL;
    if (attribute)
        remove_attribute(call, owner, attribute);
    return dp_mpi_return(call);
}

int PMPI_Comm_create_keyval(MPI_Comm_copy_attr_function *comm_copy_attr_fn,
                            MPI_Comm_delete_attr_function *comm_delete_attr_fn, int *comm_keyval,
                            void *extra_state)
{
    return create_keyval(DP_MPI_CALL(Comm_create_keyval), DP_MPI_COMM, (any_function *)comm_copy_attr_fn,
                         (any_function *)comm_delete_attr_fn, comm_keyval, extra_state);
}
DP_MPI_ALIAS(Comm_create_keyval);

int PMPI_Comm_free_keyval(int *comm_keyval)
{
    return free_keyval(DP_MPI_CALL(Comm_free_keyval), DP_MPI_COMM, comm_keyval);
}
DP_MPI_ALIAS(Comm_free_keyval);

int PMPI_Comm_set_attr(MPI_Comm comm, int comm_keyval, void *attribute_val)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_set_attr);
    return set(&call, comm_owner(&call, comm), comm_keyval, attribute_val);
}
DP_MPI_ALIAS(Comm_set_attr);

int PMPI_Comm_get_attr(MPI_Comm comm, int comm_keyval, void *attribute_val, int *flag)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_get_attr);
    return get(&call, comm_owner(&call, comm), comm_keyval, attribute_val, flag);
}
DP_MPI_ALIAS(Comm_get_attr);

int PMPI_Comm_delete_attr(MPI_Comm comm, int comm_keyval)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_delete_attr);
    return unset(&call, comm_owner(&call, comm), comm_keyval);
}
DP_MPI_ALIAS(Comm_delete_attr);

int PMPI_Type_create_keyval(MPI_Type_copy_attr_function *type_copy_attr_fn,
                            MPI_Type_delete_attr_function *type_delete_attr_fn, int *type_keyval,
                            void *extra_state)
{
    return create_keyval(DP_MPI_CALL(Type_create_keyval), DP_MPI_DATATYPE, (any_function *)type_copy_attr_fn,
                         (any_function *)type_delete_attr_fn, type_keyval, extra_state);
}
DP_MPI_ALIAS(Type_create_keyval);

int PMPI_Type_free_keyval(int *type_keyval)
{
    return free_keyval(DP_MPI_CALL(Type_free_keyval), DP_MPI_DATATYPE, type_keyval);
}
DP_MPI_ALIAS(Type_free_keyval);

int PMPI_Type_set_attr(MPI_Datatype datatype, int type_keyval, void *attribute_val)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_set_attr);
    return set(&call, type_owner(&call, datatype), type_keyval, attribute_val);
}
DP_MPI_ALIAS(Type_set_attr);

int PMPI_Type_get_attr(MPI_Datatype datatype, int type_keyval, void *attribute_val, int *flag)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_get_attr);
    return get(&call, type_owner(&call, datatype), type_keyval, attribute_val, flag);
}
DP_MPI_ALIAS(Type_get_attr);

int PMPI_Type_delete_attr(MPI_Datatype datatype, int type_keyval)
{
    struct dp_mpi_call call = DP_MPI_CALL(Type_delete_attr);
    return unset(&call, type_owner(&call, datatype), type_keyval);
}
DP_MPI_ALIAS(Type_delete_attr);

int PMPI_Keyval_create(MPI_Copy_function *copy_fn, MPI_Delete_function *delete_fn, int *keyval,
                       void *extra_state)
{
    return create_keyval(DP_MPI_CALL(Keyval_create), DP_MPI_COMM, (any_function *)copy_fn,
                         (any_function *)delete_fn, keyval, extra_state);
}
DP_MPI_ALIAS(Keyval_create);

int PMPI_Keyval_free(int *keyval)
{
    return free_keyval(DP_MPI_CALL(Keyval_free), DP_MPI_COMM, keyval);
}
DP_MPI_ALIAS(Keyval_free);

int PMPI_Attr_put(MPI_Comm comm, int keyval, void *attribute_val)
{
    struct dp_mpi_call call = DP_MPI_CALL(Attr_put);
    return set(&call, comm_owner(&call, comm), keyval, attribute_val);
}
DP_MPI_ALIAS(Attr_put);

int PMPI_Attr_get(MPI_Comm comm, int keyval, void *attribute_val, int *flag)
{
    struct dp_mpi_call call = DP_MPI_CALL(Attr_get);
    return get(&call, comm_owner(&call, comm), keyval, attribute_val, flag);
}
DP_MPI_ALIAS(Attr_get);

int PMPI_Attr_delete(MPI_Comm comm, int keyval)
{
    struct dp_mpi_call call = DP_MPI_CALL(Attr_delete);
    return unset(&call, comm_owner(&call, comm), keyval);
}
DP_MPI_ALIAS(Attr_delete);
