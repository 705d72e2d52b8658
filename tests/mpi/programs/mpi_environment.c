/* Start-up, the end, error handlers and added error codes. */
#include "support/require.h"

#include <stdint.h>
#include <string.h>

static struct {
    int count, code;
    MPI_Comm comm;
} heard;

static bool has_said_goodbye;

static void check_stage(bool expects_started, bool expects_ended)
{
    int is_started, is_ended, version, subversion;
    MPI_Initialized(&is_started);
    MPI_Finalized(&is_ended);
    REQUIRE(!!is_started == expects_started && !!is_ended == expects_ended);
    MPI_Get_version(&version, &subversion);
    REQUIRE(version == MPI_VERSION && subversion == MPI_SUBVERSION);
}

static void hear(MPI_Comm *comm, int *code, ...)
{
    heard.count++;
    heard.code = *code;
    heard.comm = *comm;
}

static void a_handler_is_inherited_and_outlives_its_handle(void)
{
    MPI_Errhandler handler;
    MPI_Comm parent, child;
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_create_errhandler(hear, &handler);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Errhandler_free(&handler);
    REQUIRE(handler == MPI_ERRHANDLER_NULL);
    MPI_Comm_split(parent, 0, 0, &child);
    MPI_Comm_free(&parent);

    REQUIRE_CLASS(MPI_Send(NULL, 0, MPI_INT, size_of(child), 0, child), MPI_ERR_RANK);
    REQUIRE(heard.count == 1 && heard.comm == child);
    REQUIRE_CLASS(heard.code, MPI_ERR_RANK);

    MPI_Comm_get_errhandler(child, &handler);
    MPI_Comm_set_errhandler(child, MPI_ERRORS_RETURN);
    REQUIRE_CLASS(MPI_Send(NULL, -1, MPI_INT, 0, 0, child), MPI_ERR_COUNT);
    MPI_Comm_set_errhandler(child, handler);
    MPI_Errhandler_free(&handler);
    REQUIRE_EQUAL(MPI_Comm_call_errhandler(child, MPI_ERR_OTHER), MPI_SUCCESS);
    REQUIRE(heard.count == 2 && heard.code == MPI_ERR_OTHER);
    MPI_Comm_free(&child);
}

static void codes_can_be_added(void)
{
    char text[MPI_MAX_ERROR_STRING];
    int added_class, code, length, *last_used, is_set;
    MPI_Add_error_class(&added_class);
    MPI_Add_error_code(added_class, &code);
    REQUIRE(added_class > MPI_ERR_LASTCODE && code != added_class);
    REQUIRE_CLASS(code, added_class);
    MPI_Add_error_string(code, "first");
    MPI_Add_error_string(code, "the mesh is torn");
    MPI_Error_string(code, text, &length);
    REQUIRE(strcmp(text, "the mesh is torn") == 0 && length == 16);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &last_used, &is_set);
    REQUIRE(is_set && *last_used >= added_class);
    MPI_Error_string(MPI_ERR_TRUNCATE, text, &length);
    REQUIRE(strstr(text, "runcated") && length == (int)strlen(text));
}

static void memory_is_usable(void)
{
    for (MPI_Aint size = 1; size < 1 << 20; size *= 31) {
        void *memory;
        MPI_Alloc_mem(size, MPI_INFO_NULL, &memory);
        REQUIRE_EQUAL((uintptr_t)memory % sizeof(double), 0);
        memset(memory, 1, size);
        MPI_Free_mem(memory);
    }
}

static int say_goodbye(MPI_Comm comm, int keyval, void *value, void *extra_state)
{
    (void)comm, (void)keyval, (void)value, (void)extra_state;
    check_stage(true, false);
    has_said_goodbye = true;
    return MPI_Barrier(MPI_COMM_WORLD);
}

int main(void)
{
    check_stage(false, false);
    int provided, queried, is_main, keyval;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    check_stage(true, false);
    MPI_Query_thread(&queried);
    MPI_Is_thread_main(&is_main);
    REQUIRE(provided >= MPI_THREAD_FUNNELED && queried == provided && is_main);
    REQUIRE_EQUAL(MPI_Pcontrol(1), MPI_SUCCESS);

    const double start = MPI_Wtime();
    REQUIRE(MPI_Wtick() > 0);
    while (MPI_Wtime() < start + 1e-4)
        ;
    a_handler_is_inherited_and_outlives_its_handle();
    codes_can_be_added();
    memory_is_usable();

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_goodbye, &keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
    finish();
    REQUIRE(has_said_goodbye);
    check_stage(true, true);
    return 0;
}
