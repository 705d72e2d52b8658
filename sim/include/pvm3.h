/* PVM 3's calls for tasks, hosts, messages and resource managers, with its names and values. A call gives a
 * negative code if it fails. */
#ifndef DOPPEL_PVM3_H
#define DOPPEL_PVM3_H

#include <stdio.h>
#include <sys/time.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PVM_VER "3.4.6"
#define PVM_MAJOR_VERSION 3
#define PVM_MINOR_VERSION 4
#define PVM_PATCH_VERSION 6

/* Errors */
#define PvmOk 0
#define PvmBadParam (-2)
#define PvmMismatch (-3)
#define PvmOverflow (-4)
#define PvmNoData (-5)
#define PvmNoHost (-6)
#define PvmNoFile (-7)
#define PvmDenied (-8)
#define PvmNoMem (-10)
#define PvmBadMsg (-12)
#define PvmSysErr (-14)
#define PvmNoBuf (-15)
#define PvmNoSuchBuf (-16)
#define PvmHostFail (-22)
#define PvmNoParent (-23)
#define PvmNotImpl (-24)
#define PvmDSysErr (-25)
#define PvmBadVersion (-26)
#define PvmOutOfRes (-27)
#define PvmDupHost (-28)
#define PvmCantStart (-29)
#define PvmAlready (-30)
#define PvmNoTask (-31)
#define PvmNotFound (-32)
#define PvmExists (-33)
#define PvmParentNotSet (-35)

int pvm_perror(const char *context);
char *pvm_strerror(void);
char *pvm_version(void);

/* Options, and the values of PvmRoute */
#define PvmRoute 1
#define PvmDebugMask 2
#define PvmAutoErr 3
#define PvmOutputTid 4
#define PvmOutputCode 5
#define PvmTraceTid 6
#define PvmTraceCode 7
#define PvmTraceBuffer 8
#define PvmTraceOptions 9
#define PvmFragSize 10
#define PvmResvTids 11
#define PvmSelfOutputTid 12
#define PvmSelfOutputCode 13
#define PvmSelfTraceTid 14
#define PvmSelfTraceCode 15
#define PvmSelfTraceBuffer 16
#define PvmSelfTraceOptions 17
#define PvmShowTids 18
#define PvmPollType 19
#define PvmPollTime 20
#define PvmOutputContext 21
#define PvmTraceContext 22
#define PvmSelfOutputContext 23
#define PvmSelfTraceContext 24
#define PvmNoReset 25
#define PvmDontRoute 1
#define PvmAllowDirect 2
#define PvmRouteDirect 3

int pvm_setopt(int option, int value);
int pvm_getopt(int option);

/* Tasks */
#define PvmTaskDefault 0
#define PvmTaskHost 1
#define PvmTaskArch 2
#define PvmTaskDebug 4
#define PvmTaskTrace 8
#define PvmMppFront 16
#define PvmHostCompl 32
#define PvmNoSpawnParent 64

struct pvmtaskinfo {
    int ti_tid, ti_ptid, ti_host, ti_flag;
    char *ti_a_out;
    int ti_pid;
};

int pvm_mytid(void);
int pvm_parent(void);
int pvm_siblings(int **tids);
int pvm_spawn(const char *program, char **arguments, int flags, const char *where, int count, int *tids);
int pvm_tasks(int where, int *count, struct pvmtaskinfo **tasks);
int pvm_pstat(int tid);
int pvm_tidtohost(int tid);
int pvm_catchout(FILE *stream);
int pvm_kill(int tid);
int pvm_exit(void);
int pvm_halt(void);

/* Hosts */
struct pvmhostinfo {
    int hi_tid;
    char *hi_name, *hi_arch;
    int hi_speed, hi_dsig;
};

int pvm_config(int *host_count, int *architecture_count, struct pvmhostinfo **hosts);
int pvm_addhosts(char **names, int count, int *results);
int pvm_delhosts(char **names, int count, int *results);
int pvm_mstat(const char *name);

/* Notices, and the resource manager, whose messages are in pvmsdpro.h */
#define PvmTaskExit 1
#define PvmHostDelete 2
#define PvmHostAdd 3
#define PvmRouteAdd 4
#define PvmRouteDelete 5
#define PvmNotifyCancel 256

int pvm_notify(int kind, int tag, int count, const int *tids);
int pvm_reg_rm(struct pvmhostinfo **first_host);

/* Buffers */
#define PvmDataDefault 0
#define PvmDataRaw 1
#define PvmDataInPlace 2
#define PvmBaseContext 0

struct pvmminfo {
    int len, ctx, tag, wid, enc, crc, src, dst;
};

int pvm_initsend(int encoding);
int pvm_mkbuf(int encoding);
int pvm_freebuf(int buffer);
int pvm_getsbuf(void);
int pvm_getrbuf(void);
int pvm_setsbuf(int buffer);
int pvm_setrbuf(int buffer);
int pvm_bufinfo(int buffer, int *size, int *tag, int *tid);
int pvm_getminfo(int buffer, struct pvmminfo *info);
int pvm_setminfo(int buffer, const struct pvmminfo *info);
int pvm_getcontext(void);
int pvm_setcontext(int context);

/* Packing. A stride counts items. */
int pvm_pkbyte(const char *items, int count, int stride);
int pvm_pkshort(const short *items, int count, int stride);
int pvm_pkushort(const unsigned short *items, int count, int stride);
int pvm_pkint(const int *items, int count, int stride);
int pvm_pkuint(const unsigned *items, int count, int stride);
int pvm_pklong(const long *items, int count, int stride);
int pvm_pkulong(const unsigned long *items, int count, int stride);
int pvm_pkfloat(const float *items, int count, int stride);
int pvm_pkdouble(const double *items, int count, int stride);
int pvm_pkcplx(const float *items, int count, int stride);
int pvm_pkdcplx(const double *items, int count, int stride);
int pvm_pkstr(const char *text);

int pvm_upkbyte(char *items, int count, int stride);
int pvm_upkshort(short *items, int count, int stride);
int pvm_upkushort(unsigned short *items, int count, int stride);
int pvm_upkint(int *items, int count, int stride);
int pvm_upkuint(unsigned *items, int count, int stride);
int pvm_upklong(long *items, int count, int stride);
int pvm_upkulong(unsigned long *items, int count, int stride);
int pvm_upkfloat(float *items, int count, int stride);
int pvm_upkdouble(double *items, int count, int stride);
int pvm_upkcplx(float *items, int count, int stride);
int pvm_upkdcplx(double *items, int count, int stride);
int pvm_upkstr(char *text);

/* Messages. A tid or a tag of -1 receives any. */
#define PVM_STR 0
#define PVM_BYTE 1
#define PVM_SHORT 2
#define PVM_INT 3
#define PVM_FLOAT 4
#define PVM_CPLX 5
#define PVM_DOUBLE 6
#define PVM_DCPLX 7
#define PVM_LONG 8
#define PVM_USHORT 9
#define PVM_UINT 10
#define PVM_ULONG 11

int pvm_send(int tid, int tag);
int pvm_mcast(const int *tids, int count, int tag);
int pvm_psend(int tid, int tag, const void *items, int count, int type);
int pvm_recv(int tid, int tag);
int pvm_nrecv(int tid, int tag);
int pvm_trecv(int tid, int tag, const struct timeval *timeout);
int pvm_probe(int tid, int tag);
int pvm_precv(int tid, int tag, void *items, int count, int type, int *sender, int *sent_tag,
              int *sent_count);

#ifdef __cplusplus
}
#endif

#endif
