/* Error classes, codes and their texts. The library's own codes are the classes themselves. */
#include "api/mpi/core.h"
#include "base/text/text.h"

#define CLASS(code, meaning) [code] = {#code, #code ": " meaning}

static const struct {
    const char *name, *text;
} classes[] = {
    CLASS(MPI_SUCCESS, "no error"),
    CLASS(MPI_ERR_BUFFER, "invalid buffer"),
    CLASS(MPI_ERR_COUNT, "invalid count"),
    CLASS(MPI_ERR_TYPE, "invalid datatype"),
    CLASS(MPI_ERR_TAG, "invalid tag"),
    CLASS(MPI_ERR_COMM, "invalid communicator"),
    CLASS(MPI_ERR_RANK, "invalid rank"),
    CLASS(MPI_ERR_REQUEST, "invalid request"),
    CLASS(MPI_ERR_ROOT, "invalid root"),
    CLASS(MPI_ERR_GROUP, "invalid group"),
    CLASS(MPI_ERR_OP, "invalid reduction operator"),
    CLASS(MPI_ERR_TOPOLOGY, "invalid topology"),
    CLASS(MPI_ERR_DIMS, "invalid dimensions"),
    CLASS(MPI_ERR_ARG, "invalid argument"),
    CLASS(MPI_ERR_UNKNOWN, "unknown error"),
    CLASS(MPI_ERR_TRUNCATE, "message truncated: it is longer than its receive buffer"),
    CLASS(MPI_ERR_OTHER, "an error that has no class of its own"),
    CLASS(MPI_ERR_INTERN, "internal error"),
    CLASS(MPI_ERR_PENDING, "the request has neither failed nor completed"),
    CLASS(MPI_ERR_IN_STATUS, "the error codes are in the statuses"),
    CLASS(MPI_ERR_ACCESS, "permission denied"),
    CLASS(MPI_ERR_AMODE, "invalid mode for opening a file"),
    CLASS(MPI_ERR_ASSERT, "invalid assertion"),
    CLASS(MPI_ERR_BAD_FILE, "invalid file name"),
    CLASS(MPI_ERR_BASE, "invalid base address"),
    CLASS(MPI_ERR_CONVERSION, "a data conversion function failed"),
    CLASS(MPI_ERR_DISP, "invalid displacement"),
    CLASS(MPI_ERR_DUP_DATAREP, "the data representation is defined already"),
    CLASS(MPI_ERR_FILE_EXISTS, "the file exists"),
    CLASS(MPI_ERR_FILE_IN_USE, "the file is in use"),
    CLASS(MPI_ERR_FILE, "invalid file"),
    CLASS(MPI_ERR_INFO_KEY, "invalid info key"),
    CLASS(MPI_ERR_INFO_NOKEY, "no such info key"),
    CLASS(MPI_ERR_INFO_VALUE, "invalid info value"),
    CLASS(MPI_ERR_INFO, "invalid info object"),
    CLASS(MPI_ERR_IO, "input or output failed"),
    CLASS(MPI_ERR_KEYVAL, "invalid attribute key"),
    CLASS(MPI_ERR_LOCKTYPE, "invalid type of lock"),
    CLASS(MPI_ERR_NAME, "no such service name"),
    CLASS(MPI_ERR_NO_MEM, "out of memory"),
    CLASS(MPI_ERR_NOT_SAME, "the ranks disagree on a collective call"),
    CLASS(MPI_ERR_NO_SPACE, "out of storage space"),
    CLASS(MPI_ERR_NO_SUCH_FILE, "no such file"),
    CLASS(MPI_ERR_PORT, "invalid port name"),
    CLASS(MPI_ERR_QUOTA, "quota exceeded"),
    CLASS(MPI_ERR_READ_ONLY, "the file is read-only"),
    CLASS(MPI_ERR_RMA_ATTACH, "the memory cannot be attached to the window"),
    CLASS(MPI_ERR_RMA_CONFLICT, "accesses to a window conflict"),
    CLASS(MPI_ERR_RMA_RANGE, "the access is outside the window"),
    CLASS(MPI_ERR_RMA_SHARED, "the memory cannot be shared"),
    CLASS(MPI_ERR_RMA_SYNC, "one-sided calls are wrongly synchronised"),
    CLASS(MPI_ERR_SERVICE, "invalid service name"),
    CLASS(MPI_ERR_SIZE, "invalid size"),
    CLASS(MPI_ERR_SPAWN, "processes could not be spawned"),
    CLASS(MPI_ERR_UNSUPPORTED_DATAREP, "unsupported data representation"),
    CLASS(MPI_ERR_UNSUPPORTED_OPERATION, "unsupported operation"),
    CLASS(MPI_ERR_WIN, "invalid window"),
    CLASS(MPI_ERR_RMA_FLAVOR, "the window has the wrong flavour"),
    CLASS(MPI_ERR_PROC_ABORTED, "a peer has aborted"),
    CLASS(MPI_ERR_VALUE_TOO_LARGE, "the value is too large to store"),
    CLASS(MPI_ERR_SESSION, "invalid session"),
    CLASS(MPI_ERR_ERRHANDLER, "invalid error handler"),
    CLASS(MPI_ERR_ABI, "an error that concerns the ABI"),
};

struct dp_mpi_added_code {
    int error_class;
    char *text; /* or null */
};

static bool is_standard(int code)
{
    return code >= 0 && code < (int)DP_COUNT_OF(classes);
}

const char *dp_mpi_class_name(int code)
{
    return is_standard(code) ? classes[code].name : NULL;
}

/* Null unless the program added the code. */
static struct dp_mpi_added_code *find_added(const struct dp_mpi *mpi, int code)
{
    return code > MPI_ERR_LASTCODE && code <= mpi->last_error_code
               ? &mpi->added_codes[code - MPI_ERR_LASTCODE - 1]
               : NULL;
}

static bool check_code(struct dp_mpi_call *call, int code)
{
    return is_standard(code) || code == MPI_ERR_LASTCODE || find_added(call->mpi, code) ||
           dp_mpi_fail(call, MPI_ERR_ARG, "%d is not an error code", code);
}

static int class_of(const struct dp_mpi *mpi, int code)
{
    const struct dp_mpi_added_code *added = find_added(mpi, code);
    return added ? added->error_class : code;
}

static const char *text_of(const struct dp_mpi *mpi, int code)
{
    if (is_standard(code))
        return classes[code].text;
    const struct dp_mpi_added_code *added = find_added(mpi, code);
    return added && added->text ? added->text : "";
}

static int add_code(struct dp_mpi *mpi, int error_class)
{
    int count = mpi->last_error_code - MPI_ERR_LASTCODE;
    DP_APPEND(&mpi->self->heap, mpi->added_codes, count, (struct dp_mpi_added_code){error_class, NULL});
    return mpi->last_error_code = MPI_ERR_LASTCODE + count;
}

int PMPI_Error_class(int errorcode, int *errorclass)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Error_class);
    if (!check_code(&call, errorcode))
        return dp_mpi_return(&call);
    return dp_mpi_answer(&call, errorclass, "errorclass", class_of(call.mpi, errorcode));
}
DP_MPI_ALIAS(Error_class);

int PMPI_Error_string(int errorcode, char *string, int *resultlen)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Error_string);
    if (!check_code(&call, errorcode))
        return dp_mpi_return(&call);
    return dp_mpi_answer_string(&call, string, MPI_MAX_ERROR_STRING, resultlen, text_of(call.mpi, errorcode));
}
DP_MPI_ALIAS(Error_string);

int PMPI_Add_error_class(int *errorclass)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Add_error_class);
    if (dp_mpi_pointer(&call, errorclass, "errorclass"))
        *errorclass = add_code(call.mpi, call.mpi->last_error_code + 1);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Add_error_class);

int PMPI_Add_error_code(int errorclass, int *errorcode)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Add_error_code);
    if (errorclass == MPI_SUCCESS || class_of(call.mpi, errorclass) != errorclass)
        dp_mpi_fail(&call, MPI_ERR_ARG, "%d is not a class of errors", errorclass);
    else if (check_code(&call, errorclass) && dp_mpi_pointer(&call, errorcode, "errorcode"))
        *errorcode = add_code(call.mpi, errorclass);
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Add_error_code);

int PMPI_Add_error_string(int errorcode, const char *string)
{
    struct dp_mpi_call call = DP_MPI_ANYTIME_CALL(Add_error_string);
    struct dp_mpi_added_code *added = find_added(call.mpi, errorcode);
    if (!added) {
        dp_mpi_fail(&call, MPI_ERR_ARG, "%d is not a code or class that the program added", errorcode);
    } else if (dp_mpi_pointer(&call, string, "string")) {
        dp_free(added->text);
        added->text = dp_copy_text(&call.self->heap, string);
    }
    return dp_mpi_return(&call);
}
DP_MPI_ALIAS(Add_error_string);
