/* Info objects, which work before MPI_Init and after MPI_Finalize too, and a communicator's hints. */
#include "api/mpi/core.h"
#include "base/hash.h"
#include "base/text/text.h"

#include <stdio.h>
#include <stdlib.h>

struct entry {
    struct dp_link link;
    struct entry *next_with_hash;
    char *key, *value;
};

/* Entries stay in the order that their keys were first set in. */
struct dp_mpi_info {
    struct dp_heap *heap;
    struct dp_link entries;
    struct dp_map by_hash;
    int count;

    /* The last that was asked for by number, since programs go through them in order. Null if unknown. */
    struct dp_link *cursor;
    int cursor_number;
};

static struct dp_mpi_info *new_info(struct dp_mpi_call *call)
{
    struct dp_mpi_info *info = DP_NEW(&call->self->heap, struct dp_mpi_info);
    info->by_hash.heap = info->heap = &call->self->heap;
    dp_list_init(&info->entries);
    return info;
}

/* An empty object that the program has a handle to. Null if there is no place for the handle. */
static struct dp_mpi_info *hand_out(struct dp_mpi_call *call, MPI_Info *handle)
{
    if (!dp_mpi_pointer(call, handle, "the place for the new info object"))
        return NULL;
    struct dp_mpi_info *info = new_info(call);
    *handle = (MPI_Info)dp_mpi_handle_new(call->mpi, DP_MPI_INFO, info);
    return info;
}

static struct entry *entry_at(struct dp_link *link)
{
    return DP_CONTAINER_OF(link, struct entry, link);
}

static struct entry *find_entry(const struct dp_mpi_info *info, const char *key)
{
    struct entry *entry = dp_map_get(&info->by_hash, dp_hash_add_text(0, key));
    while (entry && strcmp(entry->key, key) != 0)
        entry = entry->next_with_hash;
    return entry;
}

/* Walks from the cursor, or from an end if that is nearer. */
static const struct entry *nth_entry(struct dp_mpi_info *info, int n)
{
    const int from_end = info->count - 1 - n, from_cursor = abs(n - info->cursor_number);
    if (!info->cursor || n < from_cursor || from_end < from_cursor) {
        info->cursor = n < from_end ? info->entries.next : info->entries.previous;
        info->cursor_number = n < from_end ? 0 : info->count - 1;
    }
    for (; info->cursor_number < n; info->cursor_number++)
        info->cursor = info->cursor->next;
    for (; info->cursor_number > n; info->cursor_number--)
        info->cursor = info->cursor->previous;
    return entry_at(info->cursor);
}

static void put(struct dp_mpi_info *info, const char *key, const char *value)
{
    struct entry *entry = find_entry(info, key);
    if (!entry) {
        const uint64_t hash = dp_hash_add_text(0, key);
        entry = DP_NEW(info->heap, struct entry);
        entry->key = dp_copy_text(info->heap, key);
        entry->next_with_hash = dp_map_get(&info->by_hash, hash);
        dp_map_put(&info->by_hash, hash, entry);
        dp_list_append(&info->entries, &entry->link);
        info->count++;
    }
    dp_free(entry->value);
    entry->value = dp_copy_text(info->heap, value);
}

static void drop(struct dp_mpi_info *info, struct entry *entry)
{
    const uint64_t hash = dp_hash_add_text(0, entry->key);
    struct entry *first = dp_map_remove(&info->by_hash, hash), **place = &first;
    while (*place != entry)
        place = &(*place)->next_with_hash;
    *place = entry->next_with_hash;
    if (first)
        dp_map_put(&info->by_hash, hash, first);
    dp_list_remove(&entry->link);
    info->count--;
    info->cursor = NULL;
    dp_free(entry->key);
    dp_free(entry->value);
    dp_free(entry);
}

static void describe_job(struct dp_mpi_info *info, const struct dp_process *self)
{
    char ranks[16];
    snprintf(ranks, sizeof ranks, "%d", self->job->facts.rank_count);
    put(info, "maxprocs", ranks);
    put(info, "host", self->job->node_names[self->node]);
}

static void describe_command(struct dp_mpi_info *info, int argc, char *const argv[])
{
    struct dp_text arguments = {.heap = info->heap};
    for (int i = 1; i < argc; i++)
        dp_text_print(&arguments, "%s%s", i > 1 ? " " : "", argv[i]);
    if (strlen(argv[0]) <= MPI_MAX_INFO_VAL)
        put(info, "command", argv[0]);
    if (arguments.bytes && arguments.length <= MPI_MAX_INFO_VAL)
        put(info, "argv", arguments.bytes);
    dp_free(arguments.bytes);
}

static struct dp_mpi_info *find_info(struct dp_mpi_call *call, MPI_Info handle)
{
    struct dp_mpi *mpi = call->mpi;
    if (handle == MPI_INFO_ENV && !mpi->environment) {
        mpi->environment = new_info(call);
        describe_job(mpi->environment, call->self);
    }
    struct dp_mpi_info *info =
        handle == MPI_INFO_ENV ? mpi->environment : dp_mpi_handle_object(mpi, DP_MPI_INFO, (uintptr_t)handle);
    if (!info)
        dp_mpi_fail(call, MPI_ERR_INFO, "the info object is %s",
                    handle == MPI_INFO_NULL ? "MPI_INFO_NULL" : "invalid or was freed");
    return info;
}

bool dp_mpi_info(struct dp_mpi_call *call, MPI_Info handle)
{
    return handle == MPI_INFO_NULL || find_info(call, handle);
}

const char *dp_mpi_hint(struct dp_mpi_call *call, MPI_Info handle, const char *key)
{
    const struct entry *entry = handle == MPI_INFO_NULL ? NULL : find_entry(find_info(call, handle), key);
    return entry ? entry->value : "";
}

/* A key and its NUL must fit the MPI_MAX_INFO_KEY bytes that a program gives MPI_Info_get_nthkey. */
static bool check_key(struct dp_mpi_call *call, const char *key)
{
    return (key && *key && strnlen(key, MPI_MAX_INFO_KEY) < MPI_MAX_INFO_KEY) ||
           dp_mpi_fail(call, MPI_ERR_INFO_KEY, "a key must have 1 to %d characters", MPI_MAX_INFO_KEY - 1);
}

/* Sets the flag, unless the call has failed. Null if it has, or if the key is absent. */
static const char *look_up(struct dp_mpi_call *call, MPI_Info handle, const char *key, int *flag)
{
    const struct dp_mpi_info *info = find_info(call, handle);
    if (!info || !check_key(call, key) || !dp_mpi_pointer(call, flag, "flag"))
        return NULL;
    const struct entry *entry = find_entry(info, key);
    *flag = entry != NULL;
    return entry ? entry->value : NULL;
}

int PMPI_Info_create(MPI_Info *info)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Info_create);
    hand_out(&call, info);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Info_create);

int PMPI_Info_create_env(int argc, char *argv[], MPI_Info *info)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Info_create_env);
    struct dp_mpi_info *made = hand_out(&call, info);
    if (made) {
        describe_job(made, call.self);
        if (argc > 0 && argv)
            describe_command(made, argc, argv);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Info_create_env);

int PMPI_Info_dup(MPI_Info info, MPI_Info *newinfo)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Info_dup);
    const struct dp_mpi_info *old = find_info(&call, info);
    struct dp_mpi_info *copy = old ? hand_out(&call, newinfo) : NULL;
    if (copy)
        DP_LIST_EACH (link, &old->entries)
            put(copy, entry_at(link)->key, entry_at(link)->value);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Info_dup);

int PMPI_Info_free(MPI_Info *info)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Info_free);
    struct dp_mpi_info *object = dp_mpi_pointer(&call, info, "info") ? find_info(&call, *info) : NULL;
    if (object && *info == MPI_INFO_ENV) {
        dp_mpi_fail(&call, MPI_ERR_INFO, "MPI_INFO_ENV is predefined, and cannot be freed");
    } else if (object) {
        DP_LIST_EACH (link, &object->entries)
            drop(object, entry_at(link));
        dp_map_clear(&object->by_hash);
        dp_free(object);
        dp_mpi_handle_free(call.mpi, (uintptr_t)*info);
        *info = MPI_INFO_NULL;
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Info_free);

int PMPI_Info_set(MPI_Info info, const char *key, const char *value)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Info_set);
    struct dp_mpi_info *object = find_info(&call, info);
    if (object && check_key(&call, key)) {
        if (value && strnlen(value, MPI_MAX_INFO_VAL + 1) <= MPI_MAX_INFO_VAL)
            put(object, key, value);
        else
            dp_mpi_fail(&call, MPI_ERR_INFO_VALUE, "a value must be a string of at most %d characters",
                        MPI_MAX_INFO_VAL);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Info_set);

int PMPI_Info_delete(MPI_Info info, const char *key)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Info_delete);
    struct dp_mpi_info *object = find_info(&call, info);
    if (object && check_key(&call, key)) {
        struct entry *entry = find_entry(object, key);
        if (entry)
            drop(object, entry);
        else
            dp_mpi_fail(&call, MPI_ERR_INFO_NOKEY, "there is no key '%s'", key);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Info_delete);

int PMPI_Info_get(MPI_Info info, const char *key, int valuelen, char *value, int *flag)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Info_get);
    const bool has_room =
        dp_mpi_list(&call, valuelen, value, "value") && dp_mpi_pointer(&call, value, "value");
    const char *found = has_room ? look_up(&call, info, key, flag) : NULL;
    if (found)
        dp_mpi_copy_string(value, (size_t)valuelen + 1, found);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Info_get);

int PMPI_Info_get_string(MPI_Info info, const char *key, int *buflen, char *value, int *flag)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Info_get_string);
    const bool has_room =
        dp_mpi_pointer(&call, buflen, "buflen") && dp_mpi_list(&call, *buflen, value, "value");
    const char *found = has_room ? look_up(&call, info, key, flag) : NULL;
    if (found) {
        if (*buflen)
            dp_mpi_copy_string(value, (size_t)*buflen, found);
        *buflen = (int)strlen(found) + 1;
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Info_get_string);

int PMPI_Info_get_valuelen(MPI_Info info, const char *key, int *valuelen, int *flag)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Info_get_valuelen);
    const char *found = dp_mpi_pointer(&call, valuelen, "valuelen") ? look_up(&call, info, key, flag) : NULL;
    if (found)
        *valuelen = (int)strlen(found);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Info_get_valuelen);

int PMPI_Info_get_nkeys(MPI_Info info, int *nkeys)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Info_get_nkeys);
    const struct dp_mpi_info *object = find_info(&call, info);
    return object ? dp_mpi_answer(&call, nkeys, "nkeys", object->count) : dp_mpi_return(&call);
}
DP_MPI_ALIAS(Info_get_nkeys);

int PMPI_Info_get_nthkey(MPI_Info info, int n, char *key)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Info_get_nthkey);
    struct dp_mpi_info *object = find_info(&call, info);
    if (object && (n < 0 || n >= object->count))
        dp_mpi_fail(&call, MPI_ERR_ARG, "there is no key %d among %d", n, object->count);
    else if (object && dp_mpi_pointer(&call, key, "key"))
        dp_mpi_copy_string(key, MPI_MAX_INFO_KEY, nth_entry(object, n)->key);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Info_get_nthkey);

/* The standard's hints for a communicator. They are promises that a program may make, and none is
 * relied on. */
static const char *const assertions[] = {
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
};

void dp_mpi_comm_take_hints(struct dp_mpi_call *call, struct dp_mpi_comm *comm, MPI_Info handle)
{
    const struct dp_mpi_info *info = handle == MPI_INFO_NULL ? NULL : find_info(call, handle);
    for (size_t i = 0; info && i < DP_COUNT_OF(assertions); i++) {
        const struct entry *entry = find_entry(info, assertions[i]);
        if (entry && strcmp(entry->value, "true") == 0)
            comm->assertions |= 1U << i;
        else if (entry && strcmp(entry->value, "false") == 0)
            comm->assertions &= ~(1U << i);
    }
}

int PMPI_Comm_set_info(MPI_Comm comm, MPI_Info info)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_set_info);
    if (dp_mpi_comm(&call, comm) && dp_mpi_info(&call, info))
        dp_mpi_comm_take_hints(&call, call.comm, info);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_set_info);

int PMPI_Comm_get_info(MPI_Comm comm, MPI_Info *info_used)
{
    struct dp_mpi_call call = DP_MPI_CALL(Comm_get_info);
    struct dp_mpi_info *info = dp_mpi_comm(&call, comm) ? hand_out(&call, info_used) : NULL;
    for (size_t i = 0; info && i < DP_COUNT_OF(assertions); i++)
        put(info, assertions[i], call.comm->assertions & (1U << i) ? "true" : "false");
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Comm_get_info);
