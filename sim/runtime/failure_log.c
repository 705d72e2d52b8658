#include "runtime/failure_log.h"

#include "base/csv.h"
#include "base/hostlist.h"
#include "base/textfile.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LARGEST_LOG = 64 << 20, MOST_FAILURES = 1 << 22, MOST_TITLE_ROWS = 20, DAY = 86400 };

/* A larger count of seconds is a Unix time. */
static const double LEAST_DATE = 5e8;

/* A larger one counts something shorter than seconds. */
static const double LAST_DATE = 5e11;

/* A spreadsheet keeps a date as a count of days. These are in 2009 and 2036. */
static const double FIRST_SERIAL = 40000, LAST_SERIAL = 50000;

#define SPREADSHEET_ERRORS "#DIV/0! #N/A #NAME? #NULL! #NUM! #REF! #VALUE!"
#define TIME_HEADINGS "time timestamp date datetime"
#define HOST_HEADINGS "host hosts hostname node nodes nodelist"

struct reader {
    struct dp_heap *heap;
    struct dp_csv csv;
    size_t column_count, time_column, host_column;
    size_t clock_column; /* differs from time_column where the time of day stands apart from the date */
    size_t row_count, serial_count;
    const char *unit; /* from a heading such as "time (h)" */
    struct dp_failure_log *log;
    struct dp_error *error;
};

/* Finds the columns, if this row names them. */
static bool take_heading(struct reader *reader, struct dp_words cells)
{
    size_t time_count = 0, host_count = 0, date = SIZE_MAX, clock = SIZE_MAX;
    for (size_t i = 0; i < cells.count; i++) {
        const struct dp_words words = dp_split(reader->csv.heap, dp_lower_case(cells.items[i]), " _()[]#");
        if (words.count > 0 && dp_is_among(words.items[0], TIME_HEADINGS) && time_count++ == 0) {
            reader->time_column = reader->clock_column = i;
            reader->unit = words.count > 1 ? words.items[words.count - 1] : "";
        }
        if (words.count > 0 && dp_is_among(words.items[0], HOST_HEADINGS) && host_count++ == 0)
            reader->host_column = i;
        if (words.count > 0 && date == SIZE_MAX && strcmp(words.items[0], "date") == 0)
            date = i;
        if (words.count > 0 && clock == SIZE_MAX && strcmp(words.items[0], "time") == 0)
            clock = i;
    }
    if (date != SIZE_MAX && clock != SIZE_MAX) {
        reader->time_column = date;
        reader->clock_column = clock;
    }
    reader->column_count = cells.count;
    return time_count > 0 && host_count > 0;
}

static bool find_heading(struct reader *reader, struct dp_heap *scratch, const char *text)
{
    for (const char *separator = ",;\t|"; *separator; separator++) {
        reader->csv = (struct dp_csv){.heap = scratch, .rest = text, .separator = *separator};
        for (struct dp_words cells; reader->csv.line < MOST_TITLE_ROWS && dp_csv_next(&reader->csv, &cells);)
            if (take_heading(reader, cells))
                return true;
    }
    return DP_FAIL(reader->error,
                   "%s has no heading that names its columns; start it with the line time,host",
                   reader->log->path);
}

/* ISO 8601, in UTC unless it says otherwise. */
static bool parse_date(const char *text, double *seconds)
{
    static const char *const dates[] = {"%Y-%m-%d", "%Y/%m/%d"}, *const clocks[] = {"%H:%M:%S", "%H:%M"};
    struct tm fields = {0};
    const char *rest = NULL, *later = NULL;
    for (size_t i = 0; !rest && strspn(text, "0123456789") == 4 && i < DP_COUNT_OF(dates); i++)
        rest = strptime(text, dates[i], &fields);
    for (size_t i = 0; rest && *rest && !later && i < DP_COUNT_OF(clocks); i++)
        later = strptime(rest + 1, clocks[i], &fields);
    if (!rest || (*rest && !later))
        return false;
    rest = later ? later : rest;
    double fraction = 0, weight = 1;
    if (*rest == '.')
        while (isdigit((unsigned char)*++rest))
            fraction += (*rest - '0') * (weight /= 10);
    if (*rest && (!(rest = strptime(rest, "%z", &fields)) || *rest))
        return false;
    const long offset = fields.tm_gmtoff;
    const int day = fields.tm_mday;
    *seconds = (double)(timegm(&fields) - offset) + fraction;
    return fields.tm_mday == day && *seconds >= LEAST_DATE;
}

static bool parse_moment(const struct reader *reader, char *text, double *seconds)
{
    if (parse_date(text, seconds))
        return true;
    char *comma = strchr(text, ',');
    if (comma && strspn(comma + 1, "0123456789") == 3)
        return DP_FAIL(reader->error, "'%s' is ambiguous; write a decimal point, and no thousands mark",
                       text);
    if (comma)
        *comma = '.';
    const bool is_bare = text[strspn(text, "0123456789.eE+-")] == '\0';
    const char *whole = dp_format(reader->csv.heap, "%s%s", text, is_bare ? reader->unit : "");
    return dp_parse_time(whole, seconds, reader->error) ||
           DP_FAIL(reader->error,
                   "'%.60s' is neither a time such as 90 or 1.5h, nor a date such as "
                   "2024-03-01 14:30:00",
                   whole);
}

static bool take_moment(struct reader *reader, struct dp_words cells, double *seconds)
{
    char *text = cells.items[reader->time_column];
    const char *clock = reader->clock_column < cells.count ? cells.items[reader->clock_column] : "";
    if (reader->clock_column != reader->time_column && *clock)
        text = dp_format(reader->csv.heap, "%s %s", text, clock);
    if (!parse_moment(reader, text, seconds))
        return false;
    const bool is_bare = !*reader->unit && !text[strspn(text, "0123456789.")];
    reader->row_count++;
    reader->serial_count += is_bare && *seconds >= FIRST_SERIAL && *seconds < LAST_SERIAL;
    return !is_bare || *seconds < LAST_DATE ||
           DP_FAIL(reader->error,
                   "'%.60s' is too large for seconds; name the unit in the heading, as in time (ms)", text);
}

static bool take_row(struct reader *reader, struct dp_words cells)
{
    struct dp_failure_log *log = reader->log;
    size_t filled = 0; /* up to the last cell that holds anything */
    for (size_t i = 0; i < cells.count; i++)
        filled = *cells.items[i] ? i + 1 : filled;
    if (filled == 0 || (*cells.items[0] == '#' && !dp_is_among(cells.items[0], SPREADSHEET_ERRORS)))
        return true;
    if (cells.count <= reader->time_column || cells.count <= reader->host_column ||
        !*cells.items[reader->host_column])
        return DP_FAIL(reader->error, "the row lacks its time or its host");
    if (filled > reader->column_count)
        return DP_FAIL(reader->error,
                       "the row has %zu cells, and the heading %zu; put quotes around a cell that holds '%c'",
                       filled, reader->column_count, reader->csv.separator);
    double time;
    if (!take_moment(reader, cells, &time))
        return false;
    if (log->count > 0 && (time >= LEAST_DATE) != (log->failures[0].time >= LEAST_DATE))
        return DP_FAIL(reader->error, "dates and times since the start are mixed; keep to one");
    struct dp_words hosts = {0};
    if (!dp_hostlist_expand(reader->csv.heap, cells.items[reader->host_column], MOST_FAILURES, &hosts,
                            reader->error))
        return false;
    for (size_t i = 0; i < hosts.count; i++)
        DP_APPEND(reader->heap, log->failures, log->count,
                  (struct dp_logged_failure){time, dp_copy_text(reader->heap, dp_trim(hosts.items[i])),
                                             reader->csv.line});
    return log->count <= MOST_FAILURES ||
           DP_FAIL(reader->error, "there are more failures than the limit of %d", MOST_FAILURES);
}

static int by_time(const void *first, const void *second)
{
    const struct dp_logged_failure *one = first, *other = second;
    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    return strverscmp(one->host, other->host);
}

static bool take_rows(struct reader *reader)
{
    struct dp_failure_log *log = reader->log;
    for (struct dp_words cells; dp_csv_next(&reader->csv, &cells);)
        if (!take_row(reader, cells))
            return DP_FAIL_WITHIN(reader->error, "%s:%d", log->path, reader->csv.line);
    if (log->count == 0)
        return true;
    if (reader->row_count > 1 && reader->serial_count == reader->row_count)
        return DP_FAIL(
            reader->error,
            "%s: times such as %g could be seconds or a spreadsheet's dates; write time (s) in the "
            "heading, or dates such as 2024-03-01 14:30:00",
            log->path, log->failures[0].time);
    qsort(log->failures, log->count, sizeof *log->failures, by_time);
    const double first = log->failures[0].time, start = first < LEAST_DATE ? 0 : first - fmod(first, DAY);
    for (size_t i = 0; i < log->count; i++)
        log->failures[i].time -= start;
    return true;
}

bool dp_failure_log_read(struct dp_heap *heap, const char *path, struct dp_failure_log *log,
                         struct dp_error *error)
{
    struct dp_heap scratch;
    dp_heap_init(&scratch);
    *log = (struct dp_failure_log){.path = dp_copy_text(heap, path)};
    struct reader reader = {.heap = heap, .log = log, .error = error};
    const char *text = dp_read_lines(&scratch, path, LARGEST_LOG, error);
    const bool is_read = text && find_heading(&reader, &scratch, text) && take_rows(&reader);
    dp_heap_release(&scratch);
    return is_read;
}
