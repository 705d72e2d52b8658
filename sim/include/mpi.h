/* A subset of MPI behind the standard ABI of MPI 5.0 (chapter 20 of the report). Every constant and type of
 * the ABI is here. Of the calls, only those that the library defines are, so the compiler names any other.
 * Valid in C89 and later, and in C++. */
#ifndef DOPPEL_MPI_H
#define DOPPEL_MPI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Declares a call under its own name and under its profiling name. */
#define DOPPEL_MPI(result, name, parameters) \
    result MPI_##name parameters;            \
    result PMPI_##name parameters

#define MPI_VERSION 5
#define MPI_SUBVERSION 0
#define MPI_ABI_VERSION 1
#define MPI_ABI_SUBVERSION 0

/* ---- Scalars and handles ---- */

typedef intptr_t MPI_Aint;
typedef int64_t MPI_Offset;
typedef int64_t MPI_Count;
typedef int MPI_Fint;

typedef struct MPI_ABI_Comm *MPI_Comm;
typedef struct MPI_ABI_Group *MPI_Group;
typedef struct MPI_ABI_Datatype *MPI_Datatype;
typedef struct MPI_ABI_Op *MPI_Op;
typedef struct MPI_ABI_Request *MPI_Request;
typedef struct MPI_ABI_Message *MPI_Message;
typedef struct MPI_ABI_Info *MPI_Info;
typedef struct MPI_ABI_Errhandler *MPI_Errhandler;
typedef struct MPI_ABI_Win *MPI_Win;
typedef struct MPI_ABI_File *MPI_File;
typedef struct MPI_ABI_Session *MPI_Session;

typedef struct {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int MPI_internal[5];
} MPI_Status;

#define MPI_UNDEFINED (-32766)

/* The room that a caller leaves for each kind of string. */
#define MPI_MAX_DATAREP_STRING 128
#define MPI_MAX_ERROR_STRING 512
#define MPI_MAX_INFO_KEY 256
#define MPI_MAX_INFO_VAL 1024
#define MPI_MAX_LIBRARY_VERSION_STRING 8192
#define MPI_MAX_OBJECT_NAME 128
#define MPI_MAX_PORT_NAME 1024
#define MPI_MAX_PROCESSOR_NAME 256
#define MPI_MAX_STRINGTAG_LEN 1024
#define MPI_MAX_PSET_NAME_LEN 1024

/* ---- Starting, ending and asking about the environment ---- */

#define MPI_THREAD_SINGLE 0
#define MPI_THREAD_FUNNELED 1024
#define MPI_THREAD_SERIALIZED 2048
#define MPI_THREAD_MULTIPLE 4096

DOPPEL_MPI(int, Init, (int *argc, char ***argv));
DOPPEL_MPI(int, Init_thread, (int *argc, char ***argv, int required, int *provided));
DOPPEL_MPI(int, Initialized, (int *flag));
DOPPEL_MPI(int, Finalize, (void));
DOPPEL_MPI(int, Finalized, (int *flag));
DOPPEL_MPI(int, Abort, (MPI_Comm comm, int errorcode));
DOPPEL_MPI(int, Query_thread, (int *provided));
DOPPEL_MPI(int, Is_thread_main, (int *flag));
DOPPEL_MPI(int, Get_version, (int *version, int *subversion));
DOPPEL_MPI(int, Get_library_version, (char *version, int *resultlen));
DOPPEL_MPI(int, Abi_get_version, (int *abi_major, int *abi_minor));
DOPPEL_MPI(int, Get_processor_name, (char *name, int *resultlen));
DOPPEL_MPI(double, Wtime, (void));
DOPPEL_MPI(double, Wtick, (void));
DOPPEL_MPI(int, Pcontrol, (int level, ...));
DOPPEL_MPI(int, Alloc_mem, (MPI_Aint size, MPI_Info info, void *baseptr));
DOPPEL_MPI(int, Free_mem, (void *base));

/* ---- Errors ---- */

#define MPI_SUCCESS 0
#define MPI_ERR_BUFFER 1
#define MPI_ERR_COUNT 2
#define MPI_ERR_TYPE 3
#define MPI_ERR_TAG 4
#define MPI_ERR_COMM 5
#define MPI_ERR_RANK 6
#define MPI_ERR_REQUEST 7
#define MPI_ERR_ROOT 8
#define MPI_ERR_GROUP 9
#define MPI_ERR_OP 10
#define MPI_ERR_TOPOLOGY 11
#define MPI_ERR_DIMS 12
#define MPI_ERR_ARG 13
#define MPI_ERR_UNKNOWN 14
#define MPI_ERR_TRUNCATE 15
#define MPI_ERR_OTHER 16
#define MPI_ERR_INTERN 17
#define MPI_ERR_PENDING 18
#define MPI_ERR_IN_STATUS 19
#define MPI_ERR_ACCESS 20
#define MPI_ERR_AMODE 21
#define MPI_ERR_ASSERT 22
#define MPI_ERR_BAD_FILE 23
#define MPI_ERR_BASE 24
#define MPI_ERR_CONVERSION 25
#define MPI_ERR_DISP 26
#define MPI_ERR_DUP_DATAREP 27
#define MPI_ERR_FILE_EXISTS 28
#define MPI_ERR_FILE_IN_USE 29
#define MPI_ERR_FILE 30
#define MPI_ERR_INFO_KEY 31
#define MPI_ERR_INFO_NOKEY 32
#define MPI_ERR_INFO_VALUE 33
#define MPI_ERR_INFO 34
#define MPI_ERR_IO 35
#define MPI_ERR_KEYVAL 36
#define MPI_ERR_LOCKTYPE 37
#define MPI_ERR_NAME 38
#define MPI_ERR_NO_MEM 39
#define MPI_ERR_NOT_SAME 40
#define MPI_ERR_NO_SPACE 41
#define MPI_ERR_NO_SUCH_FILE 42
#define MPI_ERR_PORT 43
#define MPI_ERR_QUOTA 44
#define MPI_ERR_READ_ONLY 45
#define MPI_ERR_RMA_ATTACH 46
#define MPI_ERR_RMA_CONFLICT 47
#define MPI_ERR_RMA_RANGE 48
#define MPI_ERR_RMA_SHARED 49
#define MPI_ERR_RMA_SYNC 50
#define MPI_ERR_SERVICE 51
#define MPI_ERR_SIZE 52
#define MPI_ERR_SPAWN 53
#define MPI_ERR_UNSUPPORTED_DATAREP 54
#define MPI_ERR_UNSUPPORTED_OPERATION 55
#define MPI_ERR_WIN 56
#define MPI_ERR_RMA_FLAVOR 57
#define MPI_ERR_PROC_ABORTED 58
#define MPI_ERR_VALUE_TOO_LARGE 59
#define MPI_ERR_SESSION 60
#define MPI_ERR_ERRHANDLER 61
#define MPI_ERR_ABI 62
#define MPI_ERR_LASTCODE 16383

#define MPI_ERRHANDLER_NULL ((MPI_Errhandler)0x140)
#define MPI_ERRORS_ARE_FATAL ((MPI_Errhandler)0x141)
#define MPI_ERRORS_ABORT ((MPI_Errhandler)0x142)
#define MPI_ERRORS_RETURN ((MPI_Errhandler)0x143)

typedef void MPI_Comm_errhandler_function(MPI_Comm *comm, int *code, ...);
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn;

DOPPEL_MPI(int, Comm_create_errhandler,
           (MPI_Comm_errhandler_function * comm_errhandler_fn, MPI_Errhandler *errhandler));
DOPPEL_MPI(int, Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler));
DOPPEL_MPI(int, Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler *errhandler));
DOPPEL_MPI(int, Comm_call_errhandler, (MPI_Comm comm, int errorcode));
DOPPEL_MPI(int, Errhandler_free, (MPI_Errhandler * errhandler));
DOPPEL_MPI(int, Error_class, (int errorcode, int *errorclass));
DOPPEL_MPI(int, Error_string, (int errorcode, char *string, int *resultlen));
DOPPEL_MPI(int, Add_error_class, (int *errorclass));
DOPPEL_MPI(int, Add_error_code, (int errorclass, int *errorcode));
DOPPEL_MPI(int, Add_error_string, (int errorcode, const char *string));

/* ---- Info objects ---- */

#define MPI_INFO_NULL ((MPI_Info)0x130)
#define MPI_INFO_ENV ((MPI_Info)0x131)

DOPPEL_MPI(int, Info_create, (MPI_Info * info));
DOPPEL_MPI(int, Info_create_env, (int argc, char *argv[], MPI_Info *info));
DOPPEL_MPI(int, Info_dup, (MPI_Info info, MPI_Info *newinfo));
DOPPEL_MPI(int, Info_free, (MPI_Info * info));
DOPPEL_MPI(int, Info_set, (MPI_Info info, const char *key, const char *value));
DOPPEL_MPI(int, Info_delete, (MPI_Info info, const char *key));
DOPPEL_MPI(int, Info_get, (MPI_Info info, const char *key, int valuelen, char *value, int *flag));
DOPPEL_MPI(int, Info_get_string, (MPI_Info info, const char *key, int *buflen, char *value, int *flag));
DOPPEL_MPI(int, Info_get_valuelen, (MPI_Info info, const char *key, int *valuelen, int *flag));
DOPPEL_MPI(int, Info_get_nkeys, (MPI_Info info, int *nkeys));
DOPPEL_MPI(int, Info_get_nthkey, (MPI_Info info, int n, char *key));

/* ---- Groups ---- */

#define MPI_GROUP_NULL ((MPI_Group)0x108)
#define MPI_GROUP_EMPTY ((MPI_Group)0x109)

#define MPI_IDENT 201
#define MPI_CONGRUENT 202
#define MPI_SIMILAR 203
#define MPI_UNEQUAL 204

DOPPEL_MPI(int, Group_size, (MPI_Group group, int *size));
DOPPEL_MPI(int, Group_rank, (MPI_Group group, int *rank));
DOPPEL_MPI(int, Group_translate_ranks,
           (MPI_Group group1, int n, const int ranks1[], MPI_Group group2, int ranks2[]));
DOPPEL_MPI(int, Group_compare, (MPI_Group group1, MPI_Group group2, int *result));
DOPPEL_MPI(int, Group_union, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));
DOPPEL_MPI(int, Group_intersection, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));
DOPPEL_MPI(int, Group_difference, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup));
DOPPEL_MPI(int, Group_incl, (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup));
DOPPEL_MPI(int, Group_excl, (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup));
DOPPEL_MPI(int, Group_range_incl, (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup));
DOPPEL_MPI(int, Group_range_excl, (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup));
DOPPEL_MPI(int, Group_free, (MPI_Group * group));

/* ---- Communicators ---- */

#define MPI_COMM_NULL ((MPI_Comm)0x100)
#define MPI_COMM_WORLD ((MPI_Comm)0x101)
#define MPI_COMM_SELF ((MPI_Comm)0x102)

#define MPI_COMM_TYPE_SHARED 221
#define MPI_COMM_TYPE_HW_UNGUIDED 222
#define MPI_COMM_TYPE_HW_GUIDED 223
#define MPI_COMM_TYPE_RESOURCE_GUIDED 224

DOPPEL_MPI(int, Comm_size, (MPI_Comm comm, int *size));
DOPPEL_MPI(int, Comm_rank, (MPI_Comm comm, int *rank));
DOPPEL_MPI(int, Comm_group, (MPI_Comm comm, MPI_Group *group));
DOPPEL_MPI(int, Comm_compare, (MPI_Comm comm1, MPI_Comm comm2, int *result));
DOPPEL_MPI(int, Comm_test_inter, (MPI_Comm comm, int *flag));
DOPPEL_MPI(int, Comm_get_parent, (MPI_Comm * parent));
DOPPEL_MPI(int, Comm_dup, (MPI_Comm comm, MPI_Comm *newcomm));
DOPPEL_MPI(int, Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm));
DOPPEL_MPI(int, Comm_idup, (MPI_Comm comm, MPI_Comm *newcomm, MPI_Request *request));
DOPPEL_MPI(int, Comm_idup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm, MPI_Request *request));
DOPPEL_MPI(int, Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm));
DOPPEL_MPI(int, Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm));
DOPPEL_MPI(int, Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm *newcomm));
DOPPEL_MPI(int, Comm_split_type, (MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm));
DOPPEL_MPI(int, Comm_free, (MPI_Comm * comm));
DOPPEL_MPI(int, Comm_set_name, (MPI_Comm comm, const char *comm_name));
DOPPEL_MPI(int, Comm_get_name, (MPI_Comm comm, char *comm_name, int *resultlen));
DOPPEL_MPI(int, Comm_set_info, (MPI_Comm comm, MPI_Info info));
DOPPEL_MPI(int, Comm_get_info, (MPI_Comm comm, MPI_Info *info_used));

/* ---- Topologies ---- */

#define MPI_UNWEIGHTED ((int *)10)
#define MPI_WEIGHTS_EMPTY ((int *)11)
#define MPI_CART 211
#define MPI_GRAPH 212
#define MPI_DIST_GRAPH 213

DOPPEL_MPI(int, Dims_create, (int nnodes, int ndims, int dims[]));
DOPPEL_MPI(int, Cart_create,
           (MPI_Comm comm_old, int ndims, const int dims[], const int periods[], int reorder,
            MPI_Comm *comm_cart));
DOPPEL_MPI(int, Cart_sub, (MPI_Comm comm, const int remain_dims[], MPI_Comm *newcomm));
DOPPEL_MPI(int, Cart_map, (MPI_Comm comm, int ndims, const int dims[], const int periods[], int *newrank));
DOPPEL_MPI(int, Topo_test, (MPI_Comm comm, int *status));
DOPPEL_MPI(int, Cartdim_get, (MPI_Comm comm, int *ndims));
DOPPEL_MPI(int, Cart_get, (MPI_Comm comm, int maxdims, int dims[], int periods[], int coords[]));
DOPPEL_MPI(int, Cart_rank, (MPI_Comm comm, const int coords[], int *rank));
DOPPEL_MPI(int, Cart_coords, (MPI_Comm comm, int rank, int maxdims, int coords[]));
DOPPEL_MPI(int, Cart_shift, (MPI_Comm comm, int direction, int disp, int *rank_source, int *rank_dest));

/* ---- Point-to-point messages ---- */

#define MPI_BUFFER_AUTOMATIC ((void *)2)
#define MPI_BSEND_OVERHEAD 512
#define MPI_ANY_SOURCE (-1)
#define MPI_ANY_TAG (-2)
#define MPI_PROC_NULL (-3)

#define MPI_MESSAGE_NULL ((MPI_Message)0x128)
#define MPI_MESSAGE_NO_PROC ((MPI_Message)0x129)

DOPPEL_MPI(int, Send, (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm));
DOPPEL_MPI(int, Bsend, (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm));
DOPPEL_MPI(int, Ssend, (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm));
DOPPEL_MPI(int, Rsend, (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm));
DOPPEL_MPI(int, Recv,
           (void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
            MPI_Status *status));
DOPPEL_MPI(int, Sendrecv,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag, void *recvbuf,
            int recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
            MPI_Status *status));
DOPPEL_MPI(int, Sendrecv_replace,
           (void *buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source, int recvtag,
            MPI_Comm comm, MPI_Status *status));

DOPPEL_MPI(int, Isend,
           (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Ibsend,
           (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Issend,
           (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Irsend,
           (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Irecv,
           (void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Isendrecv,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, int dest, int sendtag, void *recvbuf,
            int recvcount, MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Isendrecv_replace,
           (void *buf, int count, MPI_Datatype datatype, int dest, int sendtag, int source, int recvtag,
            MPI_Comm comm, MPI_Request *request));

DOPPEL_MPI(int, Send_init,
           (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Bsend_init,
           (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Ssend_init,
           (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Rsend_init,
           (const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Recv_init,
           (void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
            MPI_Request *request));

DOPPEL_MPI(int, Probe, (int source, int tag, MPI_Comm comm, MPI_Status *status));
DOPPEL_MPI(int, Iprobe, (int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status));
DOPPEL_MPI(int, Mprobe, (int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status));
DOPPEL_MPI(int, Improbe,
           (int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status));
DOPPEL_MPI(int, Mrecv,
           (void *buf, int count, MPI_Datatype datatype, MPI_Message *message, MPI_Status *status));
DOPPEL_MPI(int, Imrecv,
           (void *buf, int count, MPI_Datatype datatype, MPI_Message *message, MPI_Request *request));

DOPPEL_MPI(int, Buffer_attach, (void *buffer, int size));
DOPPEL_MPI(int, Buffer_detach, (void *buffer_addr, int *size));

/* ---- Requests and statuses ---- */

#define MPI_REQUEST_NULL ((MPI_Request)0x180)
#define MPI_STATUS_IGNORE ((MPI_Status *)0)
#define MPI_STATUSES_IGNORE ((MPI_Status *)0)

typedef int MPI_Grequest_query_function(void *extra_state, MPI_Status *status);
typedef int MPI_Grequest_free_function(void *extra_state);
typedef int MPI_Grequest_cancel_function(void *extra_state, int complete);

DOPPEL_MPI(int, Wait, (MPI_Request * request, MPI_Status *status));
DOPPEL_MPI(int, Waitany, (int count, MPI_Request requests[], int *indx, MPI_Status *status));
DOPPEL_MPI(int, Waitall, (int count, MPI_Request requests[], MPI_Status *statuses));
DOPPEL_MPI(int, Waitsome,
           (int incount, MPI_Request requests[], int *outcount, int indices[], MPI_Status *statuses));
DOPPEL_MPI(int, Test, (MPI_Request * request, int *flag, MPI_Status *status));
DOPPEL_MPI(int, Testany, (int count, MPI_Request requests[], int *indx, int *flag, MPI_Status *status));
DOPPEL_MPI(int, Testall, (int count, MPI_Request requests[], int *flag, MPI_Status *statuses));
DOPPEL_MPI(int, Testsome,
           (int incount, MPI_Request requests[], int *outcount, int indices[], MPI_Status *statuses));
DOPPEL_MPI(int, Start, (MPI_Request * request));
DOPPEL_MPI(int, Startall, (int count, MPI_Request requests[]));
DOPPEL_MPI(int, Cancel, (MPI_Request * request));
DOPPEL_MPI(int, Request_get_status, (MPI_Request request, int *flag, MPI_Status *status));
DOPPEL_MPI(int, Request_free, (MPI_Request * request));
DOPPEL_MPI(int, Grequest_start,
           (MPI_Grequest_query_function * query_fn, MPI_Grequest_free_function *free_fn,
            MPI_Grequest_cancel_function *cancel_fn, void *extra_state, MPI_Request *request));
DOPPEL_MPI(int, Grequest_complete, (MPI_Request request));

DOPPEL_MPI(int, Get_count, (const MPI_Status *status, MPI_Datatype datatype, int *count));
DOPPEL_MPI(int, Get_elements, (const MPI_Status *status, MPI_Datatype datatype, int *count));
DOPPEL_MPI(int, Get_elements_x, (const MPI_Status *status, MPI_Datatype datatype, MPI_Count *count));
DOPPEL_MPI(int, Test_cancelled, (const MPI_Status *status, int *flag));
DOPPEL_MPI(int, Status_set_elements, (MPI_Status * status, MPI_Datatype datatype, int count));
DOPPEL_MPI(int, Status_set_elements_x, (MPI_Status * status, MPI_Datatype datatype, MPI_Count count));
DOPPEL_MPI(int, Status_set_cancelled, (MPI_Status * status, int flag));

/* ---- Datatypes ---- */

#define MPI_DATATYPE_NULL ((MPI_Datatype)0x200)
#define MPI_AINT ((MPI_Datatype)0x201)
#define MPI_COUNT ((MPI_Datatype)0x202)
#define MPI_OFFSET ((MPI_Datatype)0x203)
#define MPI_PACKED ((MPI_Datatype)0x207)
#define MPI_SHORT ((MPI_Datatype)0x208)
#define MPI_INT ((MPI_Datatype)0x209)
#define MPI_LONG ((MPI_Datatype)0x20a)
#define MPI_LONG_LONG ((MPI_Datatype)0x20b)
#define MPI_UNSIGNED_SHORT ((MPI_Datatype)0x20c)
#define MPI_UNSIGNED ((MPI_Datatype)0x20d)
#define MPI_UNSIGNED_LONG ((MPI_Datatype)0x20e)
#define MPI_UNSIGNED_LONG_LONG ((MPI_Datatype)0x20f)
#define MPI_FLOAT ((MPI_Datatype)0x210)
#define MPI_C_FLOAT_COMPLEX ((MPI_Datatype)0x212)
#define MPI_CXX_FLOAT_COMPLEX ((MPI_Datatype)0x213)
#define MPI_DOUBLE ((MPI_Datatype)0x214)
#define MPI_C_DOUBLE_COMPLEX ((MPI_Datatype)0x216)
#define MPI_CXX_DOUBLE_COMPLEX ((MPI_Datatype)0x217)
#define MPI_LOGICAL ((MPI_Datatype)0x218)
#define MPI_INTEGER ((MPI_Datatype)0x219)
#define MPI_REAL ((MPI_Datatype)0x21a)
#define MPI_COMPLEX ((MPI_Datatype)0x21b)
#define MPI_DOUBLE_PRECISION ((MPI_Datatype)0x21c)
#define MPI_DOUBLE_COMPLEX ((MPI_Datatype)0x21d)
#define MPI_CHARACTER ((MPI_Datatype)0x21e)
#define MPI_LONG_DOUBLE ((MPI_Datatype)0x220)
#define MPI_C_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x224)
#define MPI_CXX_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x225)
#define MPI_FLOAT_INT ((MPI_Datatype)0x228)
#define MPI_DOUBLE_INT ((MPI_Datatype)0x229)
#define MPI_LONG_INT ((MPI_Datatype)0x22a)
#define MPI_2INT ((MPI_Datatype)0x22b)
#define MPI_SHORT_INT ((MPI_Datatype)0x22c)
#define MPI_LONG_DOUBLE_INT ((MPI_Datatype)0x22d)
#define MPI_2REAL ((MPI_Datatype)0x230)
#define MPI_2DOUBLE_PRECISION ((MPI_Datatype)0x231)
#define MPI_2INTEGER ((MPI_Datatype)0x232)
#define MPI_C_BOOL ((MPI_Datatype)0x238)
#define MPI_CXX_BOOL ((MPI_Datatype)0x239)
#define MPI_WCHAR ((MPI_Datatype)0x23c)
#define MPI_INT8_T ((MPI_Datatype)0x240)
#define MPI_UINT8_T ((MPI_Datatype)0x241)
#define MPI_CHAR ((MPI_Datatype)0x243)
#define MPI_SIGNED_CHAR ((MPI_Datatype)0x244)
#define MPI_UNSIGNED_CHAR ((MPI_Datatype)0x245)
#define MPI_BYTE ((MPI_Datatype)0x247)
#define MPI_INT16_T ((MPI_Datatype)0x248)
#define MPI_UINT16_T ((MPI_Datatype)0x249)
#define MPI_INT32_T ((MPI_Datatype)0x250)
#define MPI_UINT32_T ((MPI_Datatype)0x251)
#define MPI_INT64_T ((MPI_Datatype)0x258)
#define MPI_UINT64_T ((MPI_Datatype)0x259)
#define MPI_LOGICAL1 ((MPI_Datatype)0x2c0)
#define MPI_INTEGER1 ((MPI_Datatype)0x2c1)
#define MPI_LOGICAL2 ((MPI_Datatype)0x2c8)
#define MPI_INTEGER2 ((MPI_Datatype)0x2c9)
#define MPI_REAL2 ((MPI_Datatype)0x2ca)
#define MPI_LOGICAL4 ((MPI_Datatype)0x2d0)
#define MPI_INTEGER4 ((MPI_Datatype)0x2d1)
#define MPI_REAL4 ((MPI_Datatype)0x2d2)
#define MPI_COMPLEX4 ((MPI_Datatype)0x2d3)
#define MPI_LOGICAL8 ((MPI_Datatype)0x2d8)
#define MPI_INTEGER8 ((MPI_Datatype)0x2d9)
#define MPI_REAL8 ((MPI_Datatype)0x2da)
#define MPI_COMPLEX8 ((MPI_Datatype)0x2db)
#define MPI_LOGICAL16 ((MPI_Datatype)0x2e0)
#define MPI_INTEGER16 ((MPI_Datatype)0x2e1)
#define MPI_REAL16 ((MPI_Datatype)0x2e2)
#define MPI_COMPLEX16 ((MPI_Datatype)0x2e3)
#define MPI_COMPLEX32 ((MPI_Datatype)0x2eb)

#define MPI_LONG_LONG_INT MPI_LONG_LONG
#define MPI_C_COMPLEX MPI_C_FLOAT_COMPLEX

#define MPI_BOTTOM ((void *)0)
#define MPI_ORDER_C 12
#define MPI_ORDER_FORTRAN 15
#define MPI_DISTRIBUTE_NONE 16
#define MPI_DISTRIBUTE_BLOCK 17
#define MPI_DISTRIBUTE_CYCLIC 18
#define MPI_DISTRIBUTE_DFLT_DARG 19
#define MPI_TYPECLASS_INTEGER 192
#define MPI_TYPECLASS_REAL 193
#define MPI_TYPECLASS_COMPLEX 194

#define MPI_COMBINER_NAMED 101
#define MPI_COMBINER_DUP 102
#define MPI_COMBINER_CONTIGUOUS 103
#define MPI_COMBINER_VECTOR 104
#define MPI_COMBINER_HVECTOR 105
#define MPI_COMBINER_INDEXED 106
#define MPI_COMBINER_HINDEXED 107
#define MPI_COMBINER_INDEXED_BLOCK 108
#define MPI_COMBINER_HINDEXED_BLOCK 109
#define MPI_COMBINER_STRUCT 110
#define MPI_COMBINER_SUBARRAY 111
#define MPI_COMBINER_DARRAY 112
#define MPI_COMBINER_F90_REAL 113
#define MPI_COMBINER_F90_COMPLEX 114
#define MPI_COMBINER_F90_INTEGER 115
#define MPI_COMBINER_RESIZED 116
#define MPI_COMBINER_VALUE_INDEX 117

DOPPEL_MPI(int, Type_contiguous, (int count, MPI_Datatype oldtype, MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_vector,
           (int count, int blocklength, int stride, MPI_Datatype oldtype, MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_create_hvector,
           (int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype, MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_indexed,
           (int count, const int blocklengths[], const int displacements[], MPI_Datatype oldtype,
            MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_create_hindexed,
           (int count, const int blocklengths[], const MPI_Aint displacements[], MPI_Datatype oldtype,
            MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_create_indexed_block,
           (int count, int blocklength, const int displacements[], MPI_Datatype oldtype,
            MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_create_hindexed_block,
           (int count, int blocklength, const MPI_Aint displacements[], MPI_Datatype oldtype,
            MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_create_struct,
           (int count, const int blocklengths[], const MPI_Aint displacements[], const MPI_Datatype types[],
            MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_create_subarray,
           (int ndims, const int sizes[], const int subsizes[], const int starts[], int order,
            MPI_Datatype oldtype, MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_create_darray,
           (int size, int rank, int ndims, const int gsizes[], const int distribs[], const int dargs[],
            const int psizes[], int order, MPI_Datatype oldtype, MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_create_resized,
           (MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent, MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_dup, (MPI_Datatype oldtype, MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_commit, (MPI_Datatype * datatype));
DOPPEL_MPI(int, Type_free, (MPI_Datatype * datatype));

DOPPEL_MPI(int, Type_size, (MPI_Datatype datatype, int *size));
DOPPEL_MPI(int, Type_size_x, (MPI_Datatype datatype, MPI_Count *size));
DOPPEL_MPI(int, Type_get_extent, (MPI_Datatype datatype, MPI_Aint *lb, MPI_Aint *extent));
DOPPEL_MPI(int, Type_get_extent_x, (MPI_Datatype datatype, MPI_Count *lb, MPI_Count *extent));
DOPPEL_MPI(int, Type_get_true_extent, (MPI_Datatype datatype, MPI_Aint *true_lb, MPI_Aint *true_extent));
DOPPEL_MPI(int, Type_get_true_extent_x, (MPI_Datatype datatype, MPI_Count *true_lb, MPI_Count *true_extent));
DOPPEL_MPI(int, Type_get_envelope,
           (MPI_Datatype datatype, int *num_integers, int *num_addresses, int *num_datatypes, int *combiner));
DOPPEL_MPI(int, Type_get_contents,
           (MPI_Datatype datatype, int max_integers, int max_addresses, int max_datatypes, int integers[],
            MPI_Aint addresses[], MPI_Datatype datatypes[]));
DOPPEL_MPI(int, Type_match_size, (int typeclass, int size, MPI_Datatype *datatype));
DOPPEL_MPI(int, Type_set_name, (MPI_Datatype datatype, const char *type_name));
DOPPEL_MPI(int, Type_get_name, (MPI_Datatype datatype, char *type_name, int *resultlen));

DOPPEL_MPI(int, Get_address, (const void *location, MPI_Aint *address));
DOPPEL_MPI(MPI_Aint, Aint_add, (MPI_Aint base, MPI_Aint disp));
DOPPEL_MPI(MPI_Aint, Aint_diff, (MPI_Aint addr1, MPI_Aint addr2));
DOPPEL_MPI(int, Pack,
           (const void *inbuf, int incount, MPI_Datatype datatype, void *outbuf, int outsize, int *position,
            MPI_Comm comm));
DOPPEL_MPI(int, Unpack,
           (const void *inbuf, int insize, int *position, void *outbuf, int outcount, MPI_Datatype datatype,
            MPI_Comm comm));
DOPPEL_MPI(int, Pack_size, (int incount, MPI_Datatype datatype, MPI_Comm comm, int *size));
DOPPEL_MPI(int, Pack_external,
           (const char *datarep, const void *inbuf, int incount, MPI_Datatype datatype, void *outbuf,
            MPI_Aint outsize, MPI_Aint *position));
DOPPEL_MPI(int, Unpack_external,
           (const char *datarep, const void *inbuf, MPI_Aint insize, MPI_Aint *position, void *outbuf,
            int outcount, MPI_Datatype datatype));
DOPPEL_MPI(int, Pack_external_size,
           (const char *datarep, int incount, MPI_Datatype datatype, MPI_Aint *size));

/* ---- Reduction operators ---- */

#define MPI_OP_NULL ((MPI_Op)0x20)
#define MPI_SUM ((MPI_Op)0x21)
#define MPI_MIN ((MPI_Op)0x22)
#define MPI_MAX ((MPI_Op)0x23)
#define MPI_PROD ((MPI_Op)0x24)
#define MPI_BAND ((MPI_Op)0x28)
#define MPI_BOR ((MPI_Op)0x29)
#define MPI_BXOR ((MPI_Op)0x2a)
#define MPI_LAND ((MPI_Op)0x30)
#define MPI_LOR ((MPI_Op)0x31)
#define MPI_LXOR ((MPI_Op)0x32)
#define MPI_MINLOC ((MPI_Op)0x38)
#define MPI_MAXLOC ((MPI_Op)0x39)
#define MPI_REPLACE ((MPI_Op)0x3c)
#define MPI_NO_OP ((MPI_Op)0x3d)

typedef void MPI_User_function(void *in, void *inout, int *count, MPI_Datatype *datatype);
typedef void MPI_User_function_c(void *in, void *inout, MPI_Count *count, MPI_Datatype *datatype);

DOPPEL_MPI(int, Op_create, (MPI_User_function * user_fn, int commute, MPI_Op *op));
DOPPEL_MPI(int, Op_free, (MPI_Op * op));
DOPPEL_MPI(int, Op_commutative, (MPI_Op op, int *commute));
DOPPEL_MPI(int, Reduce_local,
           (const void *inbuf, void *inoutbuf, int count, MPI_Datatype datatype, MPI_Op op));

/* ---- Collectives ---- */

#define MPI_IN_PLACE ((void *)1)
#define MPI_ROOT (-4)

DOPPEL_MPI(int, Barrier, (MPI_Comm comm));
DOPPEL_MPI(int, Bcast, (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm));
DOPPEL_MPI(int, Gather,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
            MPI_Datatype recvtype, int root, MPI_Comm comm));
DOPPEL_MPI(int, Gatherv,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
            const int displs[], MPI_Datatype recvtype, int root, MPI_Comm comm));
DOPPEL_MPI(int, Scatter,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
            MPI_Datatype recvtype, int root, MPI_Comm comm));
DOPPEL_MPI(int, Scatterv,
           (const void *sendbuf, const int sendcounts[], const int displs[], MPI_Datatype sendtype,
            void *recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
DOPPEL_MPI(int, Allgather,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
            MPI_Datatype recvtype, MPI_Comm comm));
DOPPEL_MPI(int, Allgatherv,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
            const int displs[], MPI_Datatype recvtype, MPI_Comm comm));
DOPPEL_MPI(int, Alltoall,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
            MPI_Datatype recvtype, MPI_Comm comm));
DOPPEL_MPI(int, Alltoallv,
           (const void *sendbuf, const int sendcounts[], const int sdispls[], MPI_Datatype sendtype,
            void *recvbuf, const int recvcounts[], const int rdispls[], MPI_Datatype recvtype,
            MPI_Comm comm));
DOPPEL_MPI(int, Alltoallw,
           (const void *sendbuf, const int sendcounts[], const int sdispls[], const MPI_Datatype sendtypes[],
            void *recvbuf, const int recvcounts[], const int rdispls[], const MPI_Datatype recvtypes[],
            MPI_Comm comm));
DOPPEL_MPI(int, Reduce,
           (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, int root,
            MPI_Comm comm));
DOPPEL_MPI(int, Allreduce,
           (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm));
DOPPEL_MPI(int, Reduce_scatter,
           (const void *sendbuf, void *recvbuf, const int recvcounts[], MPI_Datatype datatype, MPI_Op op,
            MPI_Comm comm));
DOPPEL_MPI(int, Reduce_scatter_block,
           (const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype, MPI_Op op,
            MPI_Comm comm));
DOPPEL_MPI(int, Scan,
           (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm));
DOPPEL_MPI(int, Exscan,
           (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm));

DOPPEL_MPI(int, Ibarrier, (MPI_Comm comm, MPI_Request *request));
DOPPEL_MPI(int, Ibcast,
           (void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm, MPI_Request *request));
DOPPEL_MPI(int, Igather,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
            MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request *request));
DOPPEL_MPI(int, Igatherv,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
            const int displs[], MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request *request));
DOPPEL_MPI(int, Iscatter,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
            MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request *request));
DOPPEL_MPI(int, Iscatterv,
           (const void *sendbuf, const int sendcounts[], const int displs[], MPI_Datatype sendtype,
            void *recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Iallgather,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
            MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
DOPPEL_MPI(int, Iallgatherv,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
            const int displs[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
DOPPEL_MPI(int, Ialltoall,
           (const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
            MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request));
DOPPEL_MPI(int, Ialltoallv,
           (const void *sendbuf, const int sendcounts[], const int sdispls[], MPI_Datatype sendtype,
            void *recvbuf, const int recvcounts[], const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Ialltoallw,
           (const void *sendbuf, const int sendcounts[], const int sdispls[], const MPI_Datatype sendtypes[],
            void *recvbuf, const int recvcounts[], const int rdispls[], const MPI_Datatype recvtypes[],
            MPI_Comm comm, MPI_Request *request));
DOPPEL_MPI(int, Ireduce,
           (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, int root,
            MPI_Comm comm, MPI_Request *request));
DOPPEL_MPI(int, Iallreduce,
           (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Ireduce_scatter,
           (const void *sendbuf, void *recvbuf, const int recvcounts[], MPI_Datatype datatype, MPI_Op op,
            MPI_Comm comm, MPI_Request *request));
DOPPEL_MPI(int, Ireduce_scatter_block,
           (const void *sendbuf, void *recvbuf, int recvcount, MPI_Datatype datatype, MPI_Op op,
            MPI_Comm comm, MPI_Request *request));
DOPPEL_MPI(int, Iscan,
           (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
            MPI_Request *request));
DOPPEL_MPI(int, Iexscan,
           (const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
            MPI_Request *request));

/* ---- Attributes ---- */

#define MPI_KEYVAL_INVALID 0
#define MPI_TAG_UB 501
#define MPI_IO 502
#define MPI_HOST 503
#define MPI_WTIME_IS_GLOBAL 504
#define MPI_APPNUM 505
#define MPI_LASTUSEDCODE 506
#define MPI_UNIVERSE_SIZE 507

typedef int MPI_Comm_copy_attr_function(MPI_Comm comm, int keyval, void *extra_state, void *value, void *copy,
                                        int *flag);
typedef int MPI_Comm_delete_attr_function(MPI_Comm comm, int keyval, void *value, void *extra_state);
typedef int MPI_Type_copy_attr_function(MPI_Datatype datatype, int keyval, void *extra_state, void *value,
                                        void *copy, int *flag);
typedef int MPI_Type_delete_attr_function(MPI_Datatype datatype, int keyval, void *value, void *extra_state);
typedef MPI_Comm_copy_attr_function MPI_Copy_function;
typedef MPI_Comm_delete_attr_function MPI_Delete_function;

/* These stand for callbacks, and cannot be called. */
#define MPI_NULL_COPY_FN ((MPI_Copy_function *)0)
#define MPI_DUP_FN ((MPI_Copy_function *)1)
#define MPI_NULL_DELETE_FN ((MPI_Delete_function *)0)
#define MPI_COMM_NULL_COPY_FN ((MPI_Comm_copy_attr_function *)0)
#define MPI_COMM_DUP_FN ((MPI_Comm_copy_attr_function *)1)
#define MPI_COMM_NULL_DELETE_FN ((MPI_Comm_delete_attr_function *)0)
#define MPI_TYPE_NULL_COPY_FN ((MPI_Type_copy_attr_function *)0)
#define MPI_TYPE_DUP_FN ((MPI_Type_copy_attr_function *)1)
#define MPI_TYPE_NULL_DELETE_FN ((MPI_Type_delete_attr_function *)0)

DOPPEL_MPI(int, Comm_create_keyval,
           (MPI_Comm_copy_attr_function * comm_copy_attr_fn,
            MPI_Comm_delete_attr_function *comm_delete_attr_fn, int *comm_keyval, void *extra_state));
DOPPEL_MPI(int, Comm_free_keyval, (int *comm_keyval));
DOPPEL_MPI(int, Comm_set_attr, (MPI_Comm comm, int comm_keyval, void *attribute_val));
DOPPEL_MPI(int, Comm_get_attr, (MPI_Comm comm, int comm_keyval, void *attribute_val, int *flag));
DOPPEL_MPI(int, Comm_delete_attr, (MPI_Comm comm, int comm_keyval));
DOPPEL_MPI(int, Type_create_keyval,
           (MPI_Type_copy_attr_function * type_copy_attr_fn,
            MPI_Type_delete_attr_function *type_delete_attr_fn, int *type_keyval, void *extra_state));
DOPPEL_MPI(int, Type_free_keyval, (int *type_keyval));
DOPPEL_MPI(int, Type_set_attr, (MPI_Datatype datatype, int type_keyval, void *attribute_val));
DOPPEL_MPI(int, Type_get_attr, (MPI_Datatype datatype, int type_keyval, void *attribute_val, int *flag));
DOPPEL_MPI(int, Type_delete_attr, (MPI_Datatype datatype, int type_keyval));
DOPPEL_MPI(int, Keyval_create,
           (MPI_Copy_function * copy_fn, MPI_Delete_function *delete_fn, int *keyval, void *extra_state));
DOPPEL_MPI(int, Keyval_free, (int *keyval));
DOPPEL_MPI(int, Attr_put, (MPI_Comm comm, int keyval, void *attribute_val));
DOPPEL_MPI(int, Attr_get, (MPI_Comm comm, int keyval, void *attribute_val, int *flag));
DOPPEL_MPI(int, Attr_delete, (MPI_Comm comm, int keyval));

/* ---- Handles as integers ---- */

#define MPI_F_STATUS_SIZE 8
#define MPI_F_SOURCE 0
#define MPI_F_TAG 1
#define MPI_F_ERROR 2

DOPPEL_MPI(int, Comm_toint, (MPI_Comm comm));
DOPPEL_MPI(MPI_Comm, Comm_fromint, (int comm));
DOPPEL_MPI(int, Group_toint, (MPI_Group group));
DOPPEL_MPI(MPI_Group, Group_fromint, (int group));
DOPPEL_MPI(int, Type_toint, (MPI_Datatype datatype));
DOPPEL_MPI(MPI_Datatype, Type_fromint, (int datatype));
DOPPEL_MPI(int, Op_toint, (MPI_Op op));
DOPPEL_MPI(MPI_Op, Op_fromint, (int op));
DOPPEL_MPI(int, Request_toint, (MPI_Request request));
DOPPEL_MPI(MPI_Request, Request_fromint, (int request));
DOPPEL_MPI(int, Message_toint, (MPI_Message message));
DOPPEL_MPI(MPI_Message, Message_fromint, (int message));
DOPPEL_MPI(int, Info_toint, (MPI_Info info));
DOPPEL_MPI(MPI_Info, Info_fromint, (int info));
DOPPEL_MPI(int, Errhandler_toint, (MPI_Errhandler errhandler));
DOPPEL_MPI(MPI_Errhandler, Errhandler_fromint, (int errhandler));

/* ---- Unsupported: these calls link, and raise MPI_ERR_UNSUPPORTED_OPERATION ---- */

typedef int MPI_Win_copy_attr_function(MPI_Win win, int keyval, void *extra_state, void *value, void *copy,
                                       int *flag);
typedef int MPI_Win_delete_attr_function(MPI_Win win, int keyval, void *value, void *extra_state);

DOPPEL_MPI(int, Intercomm_create,
           (MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader, int tag,
            MPI_Comm *newintercomm));
DOPPEL_MPI(int, Intercomm_merge, (MPI_Comm intercomm, int high, MPI_Comm *newintracomm));
DOPPEL_MPI(int, Comm_remote_size, (MPI_Comm comm, int *size));
DOPPEL_MPI(int, Comm_remote_group, (MPI_Comm comm, MPI_Group *group));
DOPPEL_MPI(int, Dist_graph_neighbors,
           (MPI_Comm comm, int maxindegree, int sources[], int *sourceweights, int maxoutdegree,
            int destinations[], int *destweights));
DOPPEL_MPI(int, Win_create,
           (void *base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win *win));
DOPPEL_MPI(int, Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win *win));
DOPPEL_MPI(int, Win_allocate,
           (MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr, MPI_Win *win));
DOPPEL_MPI(int, Win_attach, (MPI_Win win, void *base, MPI_Aint size));
DOPPEL_MPI(int, Win_free, (MPI_Win * win));
DOPPEL_MPI(int, Win_create_keyval,
           (MPI_Win_copy_attr_function * win_copy_attr_fn, MPI_Win_delete_attr_function *win_delete_attr_fn,
            int *win_keyval, void *extra_state));
DOPPEL_MPI(int, Win_free_keyval, (int *win_keyval));
DOPPEL_MPI(int, Win_set_attr, (MPI_Win win, int win_keyval, void *attribute_val));
DOPPEL_MPI(int, Win_get_attr, (MPI_Win win, int win_keyval, void *attribute_val, int *flag));

/* ---- The rest of the ABI: constants and types of calls that the library lacks ---- */

/* One-sided communication. */
#define MPI_WIN_NULL ((MPI_Win)0x110)
#define MPI_WIN_NULL_COPY_FN ((MPI_Win_copy_attr_function *)0)
#define MPI_WIN_DUP_FN ((MPI_Win_copy_attr_function *)1)
#define MPI_WIN_NULL_DELETE_FN ((MPI_Win_delete_attr_function *)0)
#define MPI_MODE_NOCHECK 1024
#define MPI_MODE_NOPRECEDE 2048
#define MPI_MODE_NOPUT 4096
#define MPI_MODE_NOSTORE 8192
#define MPI_MODE_NOSUCCEED 16384
#define MPI_LOCK_EXCLUSIVE 301
#define MPI_LOCK_SHARED 302
#define MPI_WIN_FLAVOR_CREATE 311
#define MPI_WIN_FLAVOR_ALLOCATE 312
#define MPI_WIN_FLAVOR_DYNAMIC 313
#define MPI_WIN_FLAVOR_SHARED 314
#define MPI_WIN_UNIFIED 321
#define MPI_WIN_SEPARATE 322
#define MPI_WIN_BASE 601
#define MPI_WIN_DISP_UNIT 602
#define MPI_WIN_SIZE 603
#define MPI_WIN_CREATE_FLAVOR 604
#define MPI_WIN_MODEL 605

typedef void MPI_Win_errhandler_function(MPI_Win *win, int *code, ...);
typedef MPI_Win_errhandler_function MPI_Win_errhandler_fn;

/* Files. */
#define MPI_FILE_NULL ((MPI_File)0x118)
#define MPI_DISPLACEMENT_CURRENT ((MPI_Offset)-1)
#define MPI_CONVERSION_FN_NULL ((MPI_Datarep_conversion_function *)0)
#define MPI_CONVERSION_FN_NULL_C ((MPI_Datarep_conversion_function_c *)0)
#define MPI_MODE_APPEND 1
#define MPI_MODE_CREATE 2
#define MPI_MODE_DELETE_ON_CLOSE 4
#define MPI_MODE_EXCL 8
#define MPI_MODE_RDONLY 16
#define MPI_MODE_RDWR 32
#define MPI_MODE_SEQUENTIAL 64
#define MPI_MODE_UNIQUE_OPEN 128
#define MPI_MODE_WRONLY 256
#define MPI_SEEK_CUR 401
#define MPI_SEEK_END 402
#define MPI_SEEK_SET 403

typedef void MPI_File_errhandler_function(MPI_File *file, int *code, ...);
typedef MPI_File_errhandler_function MPI_File_errhandler_fn;
typedef int MPI_Datarep_extent_function(MPI_Datatype datatype, MPI_Aint *extent, void *extra_state);
typedef int MPI_Datarep_conversion_function(void *memory, MPI_Datatype datatype, int count, void *stored,
                                            MPI_Offset position, void *extra_state);
typedef int MPI_Datarep_conversion_function_c(void *memory, MPI_Datatype datatype, MPI_Count count,
                                              void *stored, MPI_Offset position, void *extra_state);

/* Sessions and spawning. */
#define MPI_SESSION_NULL ((MPI_Session)0x120)
#define MPI_ARGV_NULL ((char **)0)
#define MPI_ARGVS_NULL ((char ***)0)
#define MPI_ERRCODES_IGNORE ((int *)0)

typedef void MPI_Session_errhandler_function(MPI_Session *session, int *code, ...);
typedef MPI_Session_errhandler_function MPI_Session_errhandler_fn;

/* The tool interface. */
typedef struct MPI_T_enum_t *MPI_T_enum;
typedef struct MPI_T_cvar_handle_t *MPI_T_cvar_handle;
typedef struct MPI_T_pvar_handle_t *MPI_T_pvar_handle;
typedef struct MPI_T_pvar_session_t *MPI_T_pvar_session;
typedef struct MPI_T_event_registration_t *MPI_T_event_registration;
typedef struct MPI_T_event_instance_t *MPI_T_event_instance;

typedef enum MPI_T_cb_safety {
    MPI_T_CB_REQUIRE_NONE = 0,
    MPI_T_CB_REQUIRE_MPI_RESTRICTED = 3,
    MPI_T_CB_REQUIRE_THREAD_SAFE = 15,
    MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE = 63
} MPI_T_cb_safety;

typedef enum MPI_T_source_order { MPI_T_SOURCE_ORDERED = 1, MPI_T_SOURCE_UNORDERED = 2 } MPI_T_source_order;

typedef void MPI_T_event_cb_function(MPI_T_event_instance event, MPI_T_event_registration registration,
                                     MPI_T_cb_safety safety, void *user_data);
typedef void MPI_T_event_free_cb_function(MPI_T_event_registration registration, MPI_T_cb_safety safety,
                                          void *user_data);
typedef void MPI_T_event_dropped_cb_function(MPI_Count count, MPI_T_event_registration registration,
                                             int source, MPI_T_cb_safety safety, void *user_data);

#define MPI_T_ENUM_NULL ((MPI_T_enum)0)
#define MPI_T_CVAR_HANDLE_NULL ((MPI_T_cvar_handle)0)
#define MPI_T_PVAR_SESSION_NULL ((MPI_T_pvar_session)0)
#define MPI_T_PVAR_HANDLE_NULL ((MPI_T_pvar_handle)0)
#define MPI_T_PVAR_ALL_HANDLES ((MPI_T_pvar_handle)1)
#define MPI_T_ERR_CANNOT_INIT 1001
#define MPI_T_ERR_NOT_ACCESSIBLE 1002
#define MPI_T_ERR_NOT_INITIALIZED 1003
#define MPI_T_ERR_NOT_SUPPORTED 1004
#define MPI_T_ERR_MEMORY 1005
#define MPI_T_ERR_INVALID 1006
#define MPI_T_ERR_INVALID_INDEX 1007
#define MPI_T_ERR_INVALID_ITEM 1008
#define MPI_T_ERR_INVALID_SESSION 1009
#define MPI_T_ERR_INVALID_HANDLE 1010
#define MPI_T_ERR_INVALID_NAME 1011
#define MPI_T_ERR_OUT_OF_HANDLES 1012
#define MPI_T_ERR_OUT_OF_SESSIONS 1013
#define MPI_T_ERR_CVAR_SET_NOT_NOW 1014
#define MPI_T_ERR_CVAR_SET_NEVER 1015
#define MPI_T_ERR_PVAR_NO_WRITE 1016
#define MPI_T_ERR_PVAR_NO_STARTSTOP 1017
#define MPI_T_ERR_PVAR_NO_ATOMIC 1018
#define MPI_T_VERBOSITY_USER_BASIC 9
#define MPI_T_VERBOSITY_USER_DETAIL 10
#define MPI_T_VERBOSITY_USER_ALL 12
#define MPI_T_VERBOSITY_TUNER_BASIC 17
#define MPI_T_VERBOSITY_TUNER_DETAIL 18
#define MPI_T_VERBOSITY_TUNER_ALL 20
#define MPI_T_VERBOSITY_MPIDEV_BASIC 33
#define MPI_T_VERBOSITY_MPIDEV_DETAIL 34
#define MPI_T_VERBOSITY_MPIDEV_ALL 36
#define MPI_T_BIND_NO_OBJECT 1
#define MPI_T_BIND_MPI_COMM 2
#define MPI_T_BIND_MPI_DATATYPE 3
#define MPI_T_BIND_MPI_ERRHANDLER 4
#define MPI_T_BIND_MPI_FILE 5
#define MPI_T_BIND_MPI_GROUP 6
#define MPI_T_BIND_MPI_OP 7
#define MPI_T_BIND_MPI_REQUEST 8
#define MPI_T_BIND_MPI_WIN 9
#define MPI_T_BIND_MPI_MESSAGE 10
#define MPI_T_BIND_MPI_INFO 11
#define MPI_T_BIND_MPI_SESSION 12
#define MPI_T_SCOPE_CONSTANT 1
#define MPI_T_SCOPE_READONLY 2
#define MPI_T_SCOPE_LOCAL 3
#define MPI_T_SCOPE_GROUP 4
#define MPI_T_SCOPE_GROUP_EQ 5
#define MPI_T_SCOPE_ALL 6
#define MPI_T_SCOPE_ALL_EQ 7
#define MPI_T_PVAR_CLASS_STATE 1
#define MPI_T_PVAR_CLASS_LEVEL 2
#define MPI_T_PVAR_CLASS_SIZE 3
#define MPI_T_PVAR_CLASS_PERCENTAGE 4
#define MPI_T_PVAR_CLASS_HIGHWATERMARK 5
#define MPI_T_PVAR_CLASS_LOWWATERMARK 6
#define MPI_T_PVAR_CLASS_COUNTER 7
#define MPI_T_PVAR_CLASS_AGGREGATE 8
#define MPI_T_PVAR_CLASS_TIMER 9
#define MPI_T_PVAR_CLASS_GENERIC 10

/* ---- Extensions: not in the standard ABI, so a program that uses them runs only on Doppel ---- */

/* Handles for Fortran, which are those of the _toint calls. */
DOPPEL_MPI(MPI_Fint, Comm_c2f, (MPI_Comm comm));
DOPPEL_MPI(MPI_Comm, Comm_f2c, (MPI_Fint comm));
DOPPEL_MPI(MPI_Fint, Group_c2f, (MPI_Group group));
DOPPEL_MPI(MPI_Group, Group_f2c, (MPI_Fint group));
DOPPEL_MPI(MPI_Fint, Type_c2f, (MPI_Datatype datatype));
DOPPEL_MPI(MPI_Datatype, Type_f2c, (MPI_Fint datatype));
DOPPEL_MPI(MPI_Fint, Op_c2f, (MPI_Op op));
DOPPEL_MPI(MPI_Op, Op_f2c, (MPI_Fint op));
DOPPEL_MPI(MPI_Fint, Request_c2f, (MPI_Request request));
DOPPEL_MPI(MPI_Request, Request_f2c, (MPI_Fint request));
DOPPEL_MPI(MPI_Fint, Message_c2f, (MPI_Message message));
DOPPEL_MPI(MPI_Message, Message_f2c, (MPI_Fint message));
DOPPEL_MPI(MPI_Fint, Info_c2f, (MPI_Info info));
DOPPEL_MPI(MPI_Info, Info_f2c, (MPI_Fint info));
DOPPEL_MPI(MPI_Fint, Errhandler_c2f, (MPI_Errhandler errhandler));
DOPPEL_MPI(MPI_Errhandler, Errhandler_f2c, (MPI_Fint errhandler));

/* What MPI 3.0 removed and older programs still use. The markers take values that the ABI leaves free. */
#define MPI_LB ((MPI_Datatype)0x2fe)
#define MPI_UB ((MPI_Datatype)0x2ff)

typedef MPI_Comm_errhandler_function MPI_Handler_function;

DOPPEL_MPI(int, Errhandler_create, (MPI_Handler_function * function, MPI_Errhandler *errhandler));
DOPPEL_MPI(int, Errhandler_set, (MPI_Comm comm, MPI_Errhandler errhandler));
DOPPEL_MPI(int, Errhandler_get, (MPI_Comm comm, MPI_Errhandler *errhandler));
DOPPEL_MPI(int, Address, (const void *location, MPI_Aint *address));
DOPPEL_MPI(int, Type_extent, (MPI_Datatype datatype, MPI_Aint *extent));
DOPPEL_MPI(int, Type_lb, (MPI_Datatype datatype, MPI_Aint *displacement));
DOPPEL_MPI(int, Type_ub, (MPI_Datatype datatype, MPI_Aint *displacement));
DOPPEL_MPI(int, Type_hvector,
           (int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype, MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_hindexed,
           (int count, const int blocklengths[], const MPI_Aint displacements[], MPI_Datatype oldtype,
            MPI_Datatype *newtype));
DOPPEL_MPI(int, Type_struct,
           (int count, const int blocklengths[], const MPI_Aint displacements[], const MPI_Datatype types[],
            MPI_Datatype *newtype));

#undef DOPPEL_MPI

#ifdef __cplusplus
}
#endif

#endif
