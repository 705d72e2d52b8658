#include "checkpoint/format/names.h"

#include "base/list.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    ATTEMPT_DIGITS = 16,
    NUMBER_DIGITS = 10,
    LONGEST_DECORATION = sizeof DP_SIDE_PREFIX "----.staged" + ATTEMPT_DIGITS + (size_t)3 * NUMBER_DIGITS,
};

static const char *const SUFFIXES[] = {
    [DP_FILE_DATA] = ".dat",           [DP_FILE_SHA] = ".dat.chksum",    [DP_FILE_AGGREGATE] = ".dat",
    [DP_FILE_STAGED_DATA] = ".staged", [DP_FILE_STAGED_SHA] = ".sha256", [DP_FILE_SEAL] = ".seal",
    [DP_FILE_PARITY] = ".parity",      [DP_FILE_FLUSH_DUE] = ".due",     [DP_FILE_DRAFT] = ".draft",
};

static size_t name_length(const char *text)
{
    return strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.");
}

bool dp_check_name(const char *name, struct dp_error *error)
{
    if (!name)
        return DP_FAIL(error, "the checkpoint's name is a null pointer");
    const size_t length = name_length(name);
    return (length > 0 && length < DP_NAME_SIZE && !name[length]) ||
           DP_FAIL(error, "the name '%.200s' is not 1 to %d letters, digits, dots and underscores", name,
                   DP_NAME_SIZE - 1);
}

/* Each put_ function returns the end of what it wrote. With printf, naming files would be a tenth of what a
 * simulated checkpoint costs. */

/* A dash and an unpadded number. */
static char *put_number(char *end, unsigned number)
{
    char digits[NUMBER_DIGITS], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    *end++ = '-';
    return mempcpy(end, first, (size_t)(digits + sizeof digits - first));
}

static char *put_attempt(char *end, uint64_t attempt)
{
    *end++ = '-';
    for (int digit = ATTEMPT_DIGITS - 1; digit >= 0; digit--)
        *end++ = "0123456789abcdef"[attempt >> 4 * digit & 15];
    return end;
}

void dp_format_file_name(char *text, size_t size, const struct dp_rank_part *part, enum dp_file_kind kind)
{
    DP_ASSERT(strlen(part->name) + LONGEST_DECORATION < size);
    const bool is_side = kind != DP_FILE_DATA && kind != DP_FILE_SHA && kind != DP_FILE_AGGREGATE;
    char *end = stpcpy(stpcpy(text, is_side ? DP_SIDE_PREFIX : ""), part->name);
    end = kind == DP_FILE_AGGREGATE ? stpcpy(end, "-agg") : put_number(end, part->owner);
    if (kind != DP_FILE_DRAFT)
        end = put_number(end, (unsigned)part->version);
    if (is_side && kind != DP_FILE_DRAFT)
        end = put_attempt(put_number(end, (unsigned)part->ranks), part->attempt);
    stpcpy(end, SUFFIXES[kind]);
}

/* Each take_ function moves `*text` past what it recognises. */

static bool take_literal(const char **text, const char *literal)
{
    const size_t length = strlen(literal);
    if (strncmp(*text, literal, length) != 0)
        return false;
    *text += length;
    return true;
}

static bool take_name(const char **text, char name[DP_NAME_SIZE])
{
    const size_t length = name_length(*text);
    if (length == 0 || length >= DP_NAME_SIZE)
        return false;
    *(char *)mempcpy(name, *text, length) = '\0';
    *text += length;
    return true;
}

/* A dash and an unpadded number. */
static bool take_unsigned(const char **text, unsigned *value)
{
    if (!take_literal(text, "-"))
        return false;
    const char *first = *text;
    uint64_t number = 0;
    while (**text >= '0' && **text <= '9' && number <= UINT_MAX)
        number = number * 10 + (uint64_t)(*(*text)++ - '0');
    *value = (unsigned)number;
    return *text > first && number <= UINT_MAX && (*first != '0' || *text == first + 1);
}

static bool take_int(const char **text, int *value)
{
    unsigned number;
    if (!take_unsigned(text, &number) || number > INT_MAX)
        return false;
    *value = (int)number;
    return true;
}

static bool take_attempt(const char **text, uint64_t *attempt)
{
    if (!take_literal(text, "-") || strspn(*text, "0123456789abcdef") != ATTEMPT_DIGITS)
        return false;
    *attempt = strtoull(*text, NULL, 16);
    *text += ATTEMPT_DIGITS;
    return *attempt != DP_FOREIGN;
}

static bool parse_side_name(const char *text, char name[DP_NAME_SIZE], struct dp_listed_file *file)
{
    static const enum dp_file_kind kinds[] = {DP_FILE_SEAL, DP_FILE_STAGED_DATA, DP_FILE_PARITY,
                                              DP_FILE_FLUSH_DUE};
    struct dp_rank_part *part = &file->part;
    if (!take_literal(&text, DP_SIDE_PREFIX) || !take_name(&text, name) ||
        !take_unsigned(&text, &part->owner) || !take_int(&text, &part->version) ||
        !take_int(&text, &part->ranks) || part->ranks == 0 || !take_attempt(&text, &part->attempt))
        return false;
    for (size_t i = 0; i < DP_COUNT_OF(kinds); i++) {
        file->kind = kinds[i];
        if (strcmp(text, SUFFIXES[file->kind]) == 0)
            return true;
    }
    return false;
}

static bool parse_veloc_name(const char *text, char name[DP_NAME_SIZE], struct dp_listed_file *file)
{
    *file = (struct dp_listed_file){.kind = DP_FILE_DATA};
    if (!take_name(&text, name))
        return false;
    if (take_literal(&text, "-agg"))
        file->kind = DP_FILE_AGGREGATE;
    else if (!take_unsigned(&text, &file->part.owner))
        return false;
    return take_int(&text, &file->part.version) && strcmp(text, SUFFIXES[file->kind]) == 0;
}

bool dp_parse_file_name(const char *text, char name[DP_NAME_SIZE], struct dp_listed_file *file)
{
    *file = (struct dp_listed_file){0};
    return parse_side_name(text, name, file) || parse_veloc_name(text, name, file);
}
