#include "realm/job.h"

#include <sys/random.h>
#include <unistd.h>

struct dp_job_facts dp_job_facts_default(void)
{
    return (struct dp_job_facts){
        .seed = 1,
        .rank_count = 1,
        .node_count = 1,
        .transports = "shm,tcp",
        .mtbf = -1,
        .checkpoint_every = -1,
        .checkpoint_time = -1,
        .restart_time = -1,
        .checkpoint_size = -1,
        .params = dp_params_default(),
    };
}

void dp_job_facts_identify(struct dp_job_facts *facts)
{
    const bool drawn =
        getentropy(&facts->id, sizeof facts->id) == 0 && getentropy(facts->secret, sizeof facts->secret) == 0;
    DP_ASSERT(drawn);
}

int dp_abort_status(int code)
{
    const int status = code & 0xff;
    return status == 0 && code != 0 ? 1 : status;
}

const char *dp_level_name(enum dp_level level)
{
    static const char *const names[] = {"scratch", "partner", "xor", "rs", "persistent"};
    return names[level];
}
