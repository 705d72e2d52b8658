/* The tags of a resource manager's messages. It needs the option PvmResvTids to send them. A reply has the
 * tag of its request.
 *
 * A host is its id, name, architecture, speed and data signature. A launch is a count and as many arguments,
 * the program first; six numbers for the sinks of output and trace; and a count of 0 variables. */
#ifndef DOPPEL_PVMSDPRO_H
#define DOPPEL_PVMSDPRO_H

#include <pvm3.h>

/* It may be joined to a host's id, and alone stands for the sender's host. */
#define TIDPVMD ((int)0x80000000)

#define SM_FIRST ((int)0x80040001)

/* From a task: program, flags, where, count, launch. Reply: as SM_EXECACK */
#define SM_SPAWN (SM_FIRST + 0)
/* To a host: parent, program, flags, count, launch */
#define SM_EXEC (SM_FIRST + 1)
/* From that host: count, and an id or an error for each task */
#define SM_EXECACK (SM_FIRST + 2)
/* From a task: where. Reply: status; id, parent, host, flags, program, pid for each task */
#define SM_TASK (SM_FIRST + 3)
/* From a task. Reply: count, architecture count, hosts */
#define SM_CONFIG (SM_FIRST + 4)
/* From a task: count, names. Reply: as SM_ADDACK */
#define SM_ADDHOST (SM_FIRST + 5)
/* From a task: count, names. Reply: count, and a status for each */
#define SM_DELHOST (SM_FIRST + 6)
/* To a host: count, names */
#define SM_ADD (SM_FIRST + 7)
/* From that host: count or error, architecture count, hosts */
#define SM_ADDACK (SM_FIRST + 8)
/* From a task: kind, context, tag, count, ids */
#define SM_NOTIFY (SM_FIRST + 9)
/* A task has ended: id, wait status, four times */
#define SM_TASKX (SM_FIRST + 10)
/* A host is lost or deleted: id */
#define SM_HOSTX (SM_FIRST + 11)
/* To a host: the successor's id. Reply: that id, or an error */
#define SM_HANDOFF (SM_FIRST + 12)
/* From a task that registers. Reply: your id or an error, and a host */
#define SM_SCHED (SM_FIRST + 13)

#define SM_LAST SM_SCHED

#endif
