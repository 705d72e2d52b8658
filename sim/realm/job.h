/* What the supervisor and a job's ranks know of each other: the job's description, and the
 * control messages. */
#pragma once

#include "base/params.h"

enum { DP_HOST_NAME_SIZE = 256, DP_SECRET_SIZE = 16, DP_CONTROL_TEXT_SIZE = 1 << 16 };

/* Where a rank is. A flush goes on beside the other three. */
enum dp_phase { DP_PHASE_RUN, DP_PHASE_CHECKPOINT, DP_PHASE_FLUSH, DP_PHASE_RESTART };

/* Where a checkpoint is kept, cheapest first. */
enum dp_level { DP_LEVEL_SCRATCH, DP_LEVEL_PARTNER, DP_LEVEL_XOR, DP_LEVEL_RS, DP_LEVEL_PERSISTENT };
#define DP_LEVEL_NAMES "scratch|partner|xor|rs|persistent"
const char *dp_level_name(enum dp_level level);

/* What carried a message. */
enum dp_path { DP_PATH_SELF, DP_PATH_SHM, DP_PATH_TCP, DP_PATH_NETWORK, DP_PATH_COUNT };

#define DP_PATH_BIT(path) (1u << (path))

enum { DP_ANY_VERSION = -1, DP_NO_TASK = -1, DP_ANY_NODE = -1 };

/* A fault that waits for a moment which only its victim can recognise. */
struct dp_trigger {
    int fault; /* the supervisor's number for it */
    int rank;
    double at;   /* unless negative, a corruption waits for this time on the rank's clock and for no phase */
    int version; /* or DP_ANY_VERSION */
    enum dp_phase phase; /* DP_PHASE_RUN: once the version is stored at `level` */
    double progress;     /* through the phase, 0 to 1 */
    bool corrupts; /* the victim damages its copy at `level` and goes on; otherwise it halts to be killed */
    bool spares;   /* it strikes the network, so the victim only tells, and goes on */
    enum dp_level level;
};

/* The part of a job's description that holds no pointer. A negative time or size was not given. */
struct dp_job_facts {
    uint64_t id; /* unique in the simulation, or live on this machine */
    unsigned char secret[DP_SECRET_SIZE];
    int incarnation; /* 0, and one more at each restart */
    uint64_t seed;
    int rank_count, node_count, trigger_count;
    int first_task;          /* the id of rank 0 among the job's tasks: above 0 for tasks that were spawned */
    int parent;              /* the task that spawned them, or DP_NO_TASK */
    bool has_virtual_nodes;  /* live: each node keeps its scratch in a directory of its own */
    bool holds_for_debugger; /* live: each rank stops itself before main */
    bool is_oversubscribed;  /* live: more ranks than processors */
    bool continues;          /* the survivors of a failure go on */
    bool breaks_paths;       /* it has a `break` fault */
    bool is_traced;
    int rails;           /* simulated: copies of the network */
    char transports[32]; /* live: names between commas, best first */
    double mtbf;         /* of one host */
    double checkpoint_every, checkpoint_time, restart_time;
    int64_t checkpoint_size;
    struct dp_params params;
};

/* One rank on one node, with nothing given. */
struct dp_job_facts dp_job_facts_default(void);

/* Draws an id and a secret, and drops what only a simulation can honour. */
void dp_job_facts_make_live(struct dp_job_facts *facts, bool has_virtual_nodes);

/* A rank's place in its job and on its node. */
struct dp_rank_placement {
    int app, app_rank;      /* which of the job's programs it runs, and its rank among those that do */
    int local_rank;         /* among the job's ranks on its node */
    int node_rank;          /* the same, after the slots that other jobs held there when it was placed */
    int first_pu, pu_count; /* the hardware threads it is bound to, by logical index; none if it is not */
    int socket;             /* that holds all of them, or DP_NO_SOCKET */
};

enum { DP_NO_SOCKET = -1 };

/* What ranks that share a process work out once for all of them. */
struct dp_job_cache {
    struct dp_heap *heap;
    struct dp_rank_maps *maps; /* null until a rank asks */
};

/* One incarnation of a job. All its ranks share it and none writes to it. A node is the job's place for a
 * host: when a spare takes over from a crashed host, the node keeps its number and changes its name. */
struct dp_job {
    struct dp_job_facts facts;
    const int *node_of_rank;
    const char *const *node_names;
    const struct dp_trigger *triggers; /* those that have not fired */
    const struct dp_rank_placement
        *rank_placements;       /* by rank; null for one program's ranks that are not bound */
    struct dp_job_cache *cache; /* null where each rank has a process */
};

struct dp_rank_placement dp_job_rank_placement(const struct dp_job *job, int rank);

/* A rank's running totals, kept where the supervisor can read them after the rank's death. */
struct dp_counters {
    uint64_t messages[DP_PATH_COUNT]; /* sent, those of collectives included */
    uint64_t bytes;                   /* of their payloads */
    uint64_t failovers;               /* moves to another path, of its channels to higher ranks */
    uint64_t checkpoint_bytes;        /* of its parts of those that committed */
    double waited;                    /* seconds spent waiting or polling, which the realm counts */
};

void dp_counters_add(struct dp_counters *sum, const struct dp_counters *more);

/* What every host is to PVM. */
#define DP_ARCHITECTURE "LINUX64"

/* Why the job's tasks or hosts stay as they are. Managers pass these on, so the values are PVM's. */
enum dp_refusal {
    DP_REFUSED_BAD_REQUEST = -2,
    DP_REFUSED_NO_HOST = -6,
    DP_REFUSED_NO_PROGRAM = -7,
    DP_REFUSED_NOT_MANAGER = -8,
    DP_REFUSED_BAD_MESSAGE = -12,
    DP_REFUSED_FAILURE = -14,
    DP_REFUSED_UNSUPPORTED = -24,
    DP_REFUSED_NO_RESOURCES = -27,
    DP_REFUSED_DUPLICATE_HOST = -28,
    DP_REFUSED_HOST_OFF = -29,
    DP_REFUSED_NO_TASK = -31,
};

/* What a task may subscribe to, with a tag of its choice. The manager hears of every end and departure, and a
 * subject of DP_ANY_NODE stands for all hosts. */
enum dp_event { DP_EVENT_TASK_ENDED = 1, DP_EVENT_HOST_LEFT, DP_EVENT_HOST_ADDED };
enum { DP_EVENT_FOR_MANAGER = -1, DP_EVENT_FOR_HANDLER = -2 };

enum dp_control_kind {
    /* Told, with no answer. */
    DP_CONTROL_JOINED,    /* from now on an exit without DP_CONTROL_LEFT is a failure */
    DP_CONTROL_LEFT,      /* no peer depends on this rank any more */
    DP_CONTROL_ABORT,     /* end the job with status `number`; `text` says why */
    DP_CONTROL_STOP,      /* likewise, for a cause that no restart would mend */
    DP_CONTROL_FAIL,      /* likewise, once every task has ended by itself */
    DP_CONTROL_FOREIGN,   /* the task has loaded another MPI, which `text` names */
    DP_CONTROL_STRANDED,  /* no path to a living peer is left, which is a failure; `text` says how */
    DP_CONTROL_PHASE,     /* the rank enters phase `number`, for `version` */
    DP_CONTROL_COMMITTED, /* from one rank: `version` is whole on all */
    DP_CONTROL_RESTORED,  /* from one rank: all resumed from `version`, the dearest level used being `number`
                           */
    DP_CONTROL_TRIGGERED, /* fault `number` has met its moment */
    DP_CONTROL_WROTE,     /* live: the file `text`, node-local if `version` is 1, meets the dp_file_change
                             `number` */
    DP_CONTROL_LISTEN,    /* send the notices in the mask `number`, those of the past too */
    DP_CONTROL_TRACE,     /* the dp_trace_news `number`, about `version` */
    DP_CONTROL_WITHDRAW,  /* take `key` out of the directory */
    DP_CONTROL_REPLACE,   /* put `key` and `text` in the directory, whatever is there */
    DP_CONTROL_READY,     /* the task takes messages from now on */
    DP_CONTROL_WATCH,     /* send the notices about `task`, those of the past too */
    DP_CONTROL_SUBSCRIBE, /* to the event `number` about the task or node `task`, under the tag `version`,
                             `node` times */
    /* Asked: the answer has the same kind, and `number` is 1 for yes. */
    DP_CONTROL_PUBLISH, /* put `key` and `text` in the job's directory, unless the key is taken */
    DP_CONTROL_CLAIM,   /* likewise, and withdraw it when the task ends */
    DP_CONTROL_LOOKUP,  /* the `text` of `key`, if it is there now */
    DP_CONTROL_FENCE,   /* answered once every rank has asked */
    /* Asked of a live launcher. */
    DP_CONTROL_HAS_WRITTEN, /* whether this job wrote the file `text` */
    DP_CONTROL_LOCK,        /* take lock number `key` of the directory `text`: `number` is 0 or an errno */
    /* Asked of the job's membership: the answer's `number` is as told here, or else 0, or a refusal. */
    DP_CONTROL_SPAWN, /* `number` children of `task` that run `key`, with the arguments `text` as LENGTH:BYTES
                         each, on `node` or on any but `version`; the first one's id */
    DP_CONTROL_KILL,  /* `task` */
    DP_CONTROL_DESCRIBE_TASK, /* 1 if `task` lives, with its `node`, its parent as `version` and its program
                                 as `text` */
    DP_CONTROL_NEXT_TASK,     /* likewise, for the first that lives from `task` on */
    DP_CONTROL_ADD_HOST,      /* named `text`; its node */
    DP_CONTROL_FIND_HOST,     /* likewise */
    DP_CONTROL_DELETE_HOST,   /* named `text` */
    DP_CONTROL_NEXT_HOST,     /* the first from `node` on, with its `node` and its name as `text` */
    DP_CONTROL_FIND_MANAGER,  /* its id */
    DP_CONTROL_APPOINT,       /* make `task` the manager */
    /* Notices: sent by the supervisor unasked. */
    DP_NOTICE_TASK_LOST,  /* `task`, on `node`, fell to a failure */
    DP_NOTICE_TASK_ENDED, /* `task`, on `node`, ended in any other way, with the status `number` */
    DP_NOTICE_TASK_READY, /* `task`, on `node`, takes messages */
    DP_NOTICE_NO_TASK,    /* the job has no `task` to watch */
    DP_NOTICE_HOST_LOST,  /* the host of `node` crashed */
    DP_NOTICE_BREAK,      /* a fault breaks the rank's paths in the mask `number` */
    DP_NOTICE_EVENT,      /* `number`, about `task`, for the tag `version`; `node` is an ended task's
                           * wait status */
};

#define DP_NOTICE_BIT(kind) (1u << ((kind)-DP_NOTICE_TASK_LOST))

static inline bool dp_is_notice(enum dp_control_kind kind)
{
    return kind >= DP_NOTICE_TASK_LOST;
}

/* A rank asks other questions while it is at a fence, so that answer must not take their place. */
static inline bool dp_comes_unawaited(enum dp_control_kind kind)
{
    return kind == DP_CONTROL_FENCE || dp_is_notice(kind);
}

struct dp_control {
    enum dp_control_kind kind;
    int number, version, task, node;
    double time, waited;    /* the sender's clock and counters, which dp_tell fills in */
    const char *key, *text; /* null or, together, shorter than DP_CONTROL_TEXT_SIZE */
};

/* The exit status for an abort code: its low byte, but never 0 for a code that is not. */
int dp_abort_status(int code);

/* How a rank ended. */
struct dp_ending {
    bool by_signal;
    int code; /* the exit status or the signal */
};
