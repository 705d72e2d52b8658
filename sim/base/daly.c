#include "base/daly.h"

#include <math.h>

double dp_daly_interval(struct dp_daly job)
{
    const double ratio = job.checkpoint / (2 * job.mtbf);
    if (ratio >= 1)
        return job.mtbf;
    return sqrt(2 * job.checkpoint * job.mtbf) * (1 + sqrt(ratio) / 3 + ratio / 9) - job.checkpoint;
}

double dp_daly_makespan(struct dp_daly job, double work, double interval)
{
    return work / interval * (job.mtbf + job.downtime) * exp(job.restart / job.mtbf) *
           expm1((interval + job.checkpoint) / job.mtbf);
}
