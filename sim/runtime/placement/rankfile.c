/* Reads Open MPI's rankfiles: "rank N=HOST slot=[SOCKET:]CPUS", where HOST may be +nK for the job's Kth. */
#include "base/map.h"
#include "base/text/textfile.h"
#include "base/text/units.h"
#include "runtime/launch/options.h"

#include <string.h>
#include <strings.h>

enum { LARGEST_RANKFILE = 256 << 20 };

static bool parse_index(const char *word, int *index, struct dp_error *error)
{
    int64_t parsed;
    if (!dp_parse_integer(word, 0, DP_MOST_RANKS - 1, &parsed, error))
        return false;
    *index = (int)parsed;
    return true;
}

static bool parse_cpus(char *list, struct dp_stretch *cpus, struct dp_error *error)
{
    if (strcmp(list, "*") == 0)
        return true;
    while (list) {
        char *end = strsep(&list, ",");
        int first, last;
        const char *start = strsep(&end, "-");
        if (!parse_index(start, &first, error) || !parse_index(end ? end : start, &last, error))
            return false;
        if (last < first || (cpus->count > 0 && first != cpus->first + cpus->count))
            return DP_FAIL(error, "a rank's cpus must be one rising range, with no gap");
        cpus->first = cpus->count > 0 ? cpus->first : first;
        cpus->count = last - cpus->first + 1;
    }
    return true;
}

static bool parse_line(struct dp_words words, int *rank, struct dp_pinned_rank *pin, struct dp_error *error)
{
    if ((words.count != 3 && words.count != 5) || strcasecmp(words.items[0], "rank") != 0 ||
        (words.count == 5 && !dp_is_among(dp_lower_case(words.items[3]), "slot slots")))
        return DP_FAIL(error, "write 'rank N=HOST slot=CPUS'");
    const char *host = words.items[2];
    const bool is_relative = strncasecmp(host, "+n", 2) == 0;
    *pin = (struct dp_pinned_rank){.host = is_relative ? NULL : host, .socket = DP_UNCOUNTED};
    if (!parse_index(words.items[1], rank, error) ||
        (is_relative && !parse_index(host + 2, &pin->relative_host, error)))
        return false;
    if (words.count == 3)
        return true;
    char *cpus = words.items[4];
    return ((!strchr(cpus, ':') || parse_index(strsep(&cpus, ":"), &pin->socket, error)) &&
            parse_cpus(cpus, &pin->cpus, error)) ||
           DP_FAIL_WITHIN(error, "slot");
}

static bool add_line(struct dp_map *by_rank, char *line, struct dp_error *error)
{
    line[strcspn(line, "#")] = '\0';
    const struct dp_words words = dp_split(by_rank->heap, line, " \t\r=");
    if (words.count == 0)
        return true;
    struct dp_pinned_rank *pin = DP_NEW(by_rank->heap, struct dp_pinned_rank);
    int rank;
    if (!parse_line(words, &rank, pin, error))
        return false;
    if (dp_map_get(by_rank, (uint64_t)rank))
        return DP_FAIL(error, "rank %d is placed twice", rank);
    dp_map_put(by_rank, (uint64_t)rank, pin);
    return true;
}

bool dp_parse_rankfile(struct dp_options *options, void *field, const char *value, struct dp_error *error)
{
    char *rest = dp_read_lines(options->heap, value, LARGEST_RANKFILE, error);
    if (!rest)
        return false;
    struct dp_map by_rank = {.heap = options->heap};
    for (int number = 1; rest; number++)
        if (!add_line(&by_rank, strsep(&rest, "\n"), error))
            return DP_FAIL_WITHIN(error, "%s:%d", value, number);

    struct dp_rankfile file = {0};
    for (size_t rank = 0; rank < by_rank.count || rank == 0; rank++) {
        const struct dp_pinned_rank *pin = dp_map_get(&by_rank, rank);
        if (!pin)
            return DP_FAIL(error, "%s does not place rank %zu", value, rank);
        DP_APPEND(options->heap, file.items, file.count, *pin);
        if (pin->host)
            DP_APPEND(options->heap, file.hosts.items, file.hosts.count,
                      (struct dp_host_entry){.name = pin->host, .slots = DP_UNCOUNTED});
    }
    *(struct dp_rankfile *)field = file;
    return true;
}
