#include "runtime/faults/failure_log.h"

#include "base/text/csv.h"
#include "base/text/dates.h"
#include "base/text/hostlist.h"
#include "base/text/textfile.h"
#include "base/text/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    const char *rival;   /* a heading that may be meant just as well as the one that was taken */
    const char *unit;    /* from a heading such as "time (h)" */
    size_t row_count, serial_count; /* the second is of those that may be dates in disguise */

    /* A failure's time reads its date with the day first. The whole log decides between that and these. */
    double *month_first_times;
    size_t month_first_count;
    int day_first_line, month_first_line, either_way_line; /* the first date that is so, or 0 */

    struct dp_failure_log *log;
    struct dp_error *error;
};

/* Columns */

/* "time" and "time (h)" are plain names, which go before the likes of "time to repair". */
struct column {
    size_t index;
    enum { ABSENT, QUALIFIED, PLAIN } fit;
    const char *last_word, *rival;
};

static bool is_plain_qualifier(struct dp_heap *heap, const char *word)
{
    double seconds;
    struct dp_error no_unit;
    return dp_is_among(word, "id name list stamp utc") ||
           dp_parse_time(dp_format(heap, "1%s", word), &seconds, &no_unit);
}

static struct column find_column(struct dp_heap *heap, struct dp_words cells, const char *names)
{
    struct column best = {0};
    for (size_t i = 0; i < cells.count; i++) {
        const struct dp_words words = dp_split(heap, dp_lower_case(cells.items[i]), " _()[]#");
        if (words.count == 0 || !dp_is_among(words.items[0], names))
            continue;
        const char *last = words.count > 1 ? words.items[words.count - 1] : "";
        const bool is_plain = words.count == 1 || (words.count == 2 && is_plain_qualifier(heap, last));
        const struct column column = {i, is_plain ? PLAIN : QUALIFIED, last, NULL};
        if (column.fit > best.fit)
            best = column;
        else if (best.fit == QUALIFIED)
            best.rival = cells.items[i];
    }
    return best;
}

/* Finds the columns, if this row names them. */
static bool take_heading(struct reader *reader, struct dp_words cells)
{
    struct dp_heap *heap = reader->csv.heap;
    const struct column host = find_column(heap, cells, HOST_HEADINGS),
                        date = find_column(heap, cells, "date"), clock = find_column(heap, cells, "time");
    const bool are_apart = date.fit != ABSENT && date.fit == clock.fit;
    const struct column time = are_apart ? date : find_column(heap, cells, TIME_HEADINGS);
    reader->time_column = time.index;
    reader->clock_column = are_apart ? clock.index : time.index;
    reader->host_column = host.index;
    reader->rival = time.rival ? time.rival : host.rival;
    reader->unit = time.last_word;
    reader->column_count = cells.count;
    return time.fit != ABSENT && host.fit != ABSENT;
}

/* Times */

static bool parse_moment(const struct reader *reader, const char *typed, struct dp_date *moment)
{
    if (strpbrk(typed, "-/. ") && dp_parse_date(typed, moment))
        return !(fmin(moment->day_first, moment->month_first) < LEAST_DATE) ||
               DP_FAIL(reader->error, "'%.60s' is before 1986; is that a time that was never set?", typed);
    char *text = dp_copy_text(reader->csv.heap, typed), *comma = strchr(text, ',');
    if (comma && strspn(comma + 1, "0123456789") == 3)
        return DP_FAIL(reader->error, "'%.60s' is ambiguous; write a decimal point, and no thousands mark",
                       typed);
    if (comma)
        *comma = '.';
    const bool is_bare = text[strspn(text, "0123456789.eE+-")] == '\0';
    const char *whole = dp_format(reader->csv.heap, "%s%s", text, is_bare ? reader->unit : "");
    if (!dp_parse_time(whole, &moment->day_first, reader->error))
        return DP_FAIL(
            reader->error,
            "'%.60s%s' is neither a time such as 90 or 1.5h, nor a date with its full year, such as "
            "2024-03-01 14:30:00",
            typed, is_bare ? reader->unit : "");
    moment->month_first = moment->day_first;
    return true;
}

/* A spreadsheet's count of days, or the likes of 20240304. */
static bool may_be_a_date(const struct reader *reader, const char *digits, double value)
{
    struct dp_date date;
    if (strlen(digits) != strlen("YYYYMMDD") || value < 2e7 || value > 2.1e7)
        return value >= FIRST_SERIAL && value < LAST_SERIAL;
    return dp_parse_date(dp_format(reader->csv.heap, "%.4s-%.2s-%.2s", digits, digits + 4, digits + 6),
                         &date);
}

static bool take_moment(struct reader *reader, struct dp_words cells, struct dp_date *moment)
{
    const char *text = cells.items[reader->time_column];
    const char *clock = reader->clock_column < cells.count ? cells.items[reader->clock_column] : "";
    if (reader->clock_column != reader->time_column && *clock)
        text = dp_format(reader->csv.heap, "%s %s", text, clock);
    if (!parse_moment(reader, text, moment))
        return false;
    int *first_line = isnan(moment->month_first) ? &reader->day_first_line
                      : isnan(moment->day_first) ? &reader->month_first_line
                                                 : &reader->either_way_line;
    if (moment->day_first != moment->month_first && !*first_line)
        *first_line = reader->csv.line;
    const bool is_bare = !*reader->unit && !text[strspn(text, "0123456789.,")] && !isnan(moment->day_first);
    reader->row_count++;
    reader->serial_count += is_bare && may_be_a_date(reader, text, moment->day_first);
    return !is_bare || moment->day_first < LAST_DATE ||
           DP_FAIL(reader->error,
                   "'%.60s' is too large for seconds; name the unit in the heading, as in time (ms)", text);
}

/* One date such as 24/03/2024 shows how all are written. */
static bool settle_date_order(struct reader *reader)
{
    struct dp_failure_log *log = reader->log;
    if (reader->day_first_line && reader->month_first_line)
        return DP_FAIL(reader->error, "%s:%d: the date has its day first, and that of line %d its month",
                       log->path, reader->day_first_line, reader->month_first_line);
    if (reader->either_way_line && !reader->day_first_line && !reader->month_first_line)
        return DP_FAIL(reader->error,
                       "%s:%d: the date is ambiguous, since no row shows whether the day or the month comes "
                       "first; write dates as 2024-03-04 or 4 Mar 2024",
                       log->path, reader->either_way_line);
    for (size_t i = 0; reader->month_first_line && i < log->count; i++)
        log->failures[i].time = reader->month_first_times[i];
    return true;
}

/* Rows */

/* A remark may have several lines. But if one of them reads as a row, a stray quote has taken that in. */
static bool holds_a_row(const struct reader *reader, const char *cell)
{
    const char separator[] = {reader->csv.separator, '\0'};
    for (const char *line = strchr(cell, '\n'); line; line = strchr(line + 1, '\n')) {
        char *rest = dp_format(reader->csv.heap, "%.*s", (int)strcspn(line + 1, "\n"), line + 1);
        const bool has_cells = strchr(rest, *separator) != NULL;
        for (size_t i = 0; i < reader->time_column; i++)
            strsep(&rest, separator);
        struct dp_date moment;
        if (has_cells && rest && parse_moment(reader, dp_trim(strsep(&rest, separator)), &moment))
            return true;
    }
    return false;
}

static bool check_quotes(const struct reader *reader, struct dp_words cells)
{
    bool is_open = reader->csv.lacks_quote;
    for (size_t i = 0; i < cells.count && !is_open; i++)
        is_open = holds_a_row(reader, cells.items[i]);
    return !is_open || DP_FAIL(reader->error, "a quote is not closed in this row");
}

/* In another column than those of the time and the host, "#12" is the number of a ticket. */
static bool is_comment(const struct reader *reader, struct dp_words cells)
{
    const char *first = cells.items[0];
    if (*first != '#' || dp_is_among(first, SPREADSHEET_ERRORS))
        return false;
    return reader->time_column == 0 || reader->host_column == 0 || cells.count <= reader->time_column ||
           cells.count <= reader->host_column || first[1] == ' ';
}

static bool take_hosts(struct reader *reader, const char *list, struct dp_date moment)
{
    struct dp_failure_log *log = reader->log;
    struct dp_words hosts = {0};
    if (!dp_hostlist_expand(reader->csv.heap, list, MOST_FAILURES, &hosts, reader->error))
        return false;
    for (size_t i = 0; i < hosts.count; i++) {
        const char *host = dp_copy_text(reader->heap, dp_trim(hosts.items[i]));
        DP_APPEND(reader->heap, log->failures, log->count,
                  (struct dp_logged_failure){moment.day_first, host, reader->csv.line});
        DP_APPEND(reader->heap, reader->month_first_times, reader->month_first_count, moment.month_first);
    }
    return log->count <= MOST_FAILURES ||
           DP_FAIL(reader->error, "there are more failures than the limit of %d", MOST_FAILURES);
}

static bool is_date(struct dp_date moment)
{
    return fmax(moment.day_first, moment.month_first) >= LEAST_DATE;
}

static bool take_row(struct reader *reader, struct dp_words cells)
{
    const struct dp_failure_log *log = reader->log;
    size_t filled = 0; /* up to the last cell that holds anything */
    for (size_t i = 0; i < cells.count; i++)
        filled = *cells.items[i] ? i + 1 : filled;
    if (!check_quotes(reader, cells))
        return false;
    if (filled == 0 || is_comment(reader, cells))
        return true;
    if (cells.count <= reader->time_column || cells.count <= reader->host_column ||
        !*cells.items[reader->host_column])
        return DP_FAIL(reader->error, "the row lacks its time or its host");
    if (filled > reader->column_count)
        return DP_FAIL(reader->error,
                       "the row has %zu cells, and the heading %zu; put quotes around a cell that holds '%c'",
                       filled, reader->column_count, reader->csv.separator);
    struct dp_date moment;
    if (!take_moment(reader, cells, &moment))
        return false;
    if (log->count > 0 &&
        is_date(moment) != is_date((struct dp_date){log->failures[0].time, reader->month_first_times[0]}))
        return DP_FAIL(reader->error, "dates and times since the start are mixed; keep to one");
    return take_hosts(reader, cells.items[reader->host_column], moment);
}

static bool check_heading(const struct reader *reader, struct dp_words cells)
{
    return check_quotes(reader, cells) &&
           (!reader->rival ||
            DP_FAIL(reader->error,
                    "'%.60s' is one of several columns that may be meant; call the right ones time and host",
                    reader->rival));
}

static bool find_heading(struct reader *reader, struct dp_heap *scratch, const char *text)
{
    for (const char *separator = ",;\t|"; *separator; separator++) {
        reader->csv = (struct dp_csv){.heap = scratch, .rest = text, .separator = *separator};
        for (struct dp_words cells; reader->csv.line < MOST_TITLE_ROWS && dp_csv_next(&reader->csv, &cells);)
            if (take_heading(reader, cells))
                return check_heading(reader, cells) ||
                       DP_FAIL_WITHIN(reader->error, "%s:%d", reader->log->path, reader->csv.line);
    }
    return DP_FAIL(reader->error,
                   "%s has no heading that names its columns; start it with the line time,host",
                   reader->log->path);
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
    if (!settle_date_order(reader))
        return false;
    if (log->count == 0)
        return true;
    if (reader->row_count > 1 && reader->serial_count == reader->row_count)
        return DP_FAIL(
            reader->error,
            "%s: times such as %.10g could be seconds or a spreadsheet's dates; write time (s) in the "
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
    dp_free(reader.month_first_times);
    dp_heap_release(&scratch);
    return is_read;
}
