#include "study/shard.h"

#include "base/units.h"
#include "study/scenario.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static struct dp_shard numbered(int64_t number, int64_t count)
{
    return (struct dp_shard){(int)((number + count - 1) % count), (int)count};
}

/* Leaves `value` as it is if the variable is not set. */
static bool read_variable(const char *name, int least, int64_t *value, struct dp_error *error)
{
    const char *text = getenv(name);
    return !text || dp_parse_integer(text, least, INT_MAX, value, error) || DP_FAIL_WITHIN(error, "%s", name);
}

static bool ask_slurm(struct dp_shard *shard, struct dp_error *error)
{
    int64_t task = -1, count = 0, first = 1, last = -1, step = 1;
    if (!read_variable("SLURM_ARRAY_TASK_ID", 0, &task, error) ||
        !read_variable("SLURM_ARRAY_TASK_COUNT", 1, &count, error) ||
        !read_variable("SLURM_ARRAY_TASK_MIN", 0, &first, error) ||
        !read_variable("SLURM_ARRAY_TASK_MAX", 0, &last, error) ||
        !read_variable("SLURM_ARRAY_TASK_STEP", 1, &step, error))
        return false;
    if (task < 0 || count == 0)
        return DP_FAIL(error, "give I/N, or run in a Slurm job array, which sets SLURM_ARRAY_TASK_ID and "
                              "SLURM_ARRAY_TASK_COUNT");
    const int64_t number = (task - first) / step + 1;
    if (number < 0 || number > count || (last >= 0 && last != first + (count - 1) * step))
        return DP_FAIL(error, "the job array's tasks are not evenly spaced, so give I/N");
    *shard = numbered(number, count);
    return true;
}

bool dp_shard_parse(const char *text, struct dp_shard *shard, struct dp_error *error)
{
    if (strcmp(text, "slurm") == 0)
        return ask_slurm(shard, error);
    const char *slash = strchr(text, '/');
    if (!slash)
        return DP_FAIL(error, "'%s' is neither I/N nor slurm", text);
    char *before = dp_format(NULL, "%.*s", (int)(slash - text), text);
    int64_t number, count;
    const bool is_parsed = dp_parse_integer(slash + 1, 1, DP_MOST_RUNS, &count, error) &&
                           dp_parse_integer(before, 0, count, &number, error);
    dp_free(before);
    if (is_parsed)
        *shard = numbered(number, count);
    return is_parsed;
}
