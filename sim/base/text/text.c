#include "base/text/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void reserve(struct dp_text *text, size_t more)
{
    if (text->length + more < text->capacity)
        return;
    text->capacity = text->length + more + 1 + text->capacity;
    text->bytes = dp_resize(text->heap, text->bytes, text->capacity);
}

void dp_text_append(struct dp_text *text, const char *bytes, size_t length)
{
    reserve(text, length);
    if (length > 0)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

__attribute__((format(printf, 2, 0))) static void print(struct dp_text *text, const char *format,
                                                        va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    const int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    DP_ASSERT(length >= 0);
    reserve(text, (size_t)length);
    vsnprintf(text->bytes + text->length, (size_t)length + 1, format, arguments);
    text->length += (size_t)length;
}

void dp_text_print(struct dp_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(text, format, arguments);
    va_end(arguments);
}

void dp_text_drop(struct dp_text *text, size_t length)
{
    if (length == 0)
        return;
    text->length -= length;
    memmove(text->bytes, text->bytes + length, text->length + 1);
}

char *dp_format(struct dp_heap *heap, const char *format, ...)
{
    struct dp_text text = {.heap = heap};
    va_list arguments;
    va_start(arguments, format);
    print(&text, format, arguments);
    va_end(arguments);
    return text.bytes;
}

static char *copy_bytes(struct dp_heap *heap, const char *bytes, size_t length)
{
    return memcpy(dp_alloc(heap, length + 1), bytes, length);
}

char *dp_copy_text(struct dp_heap *heap, const char *text)
{
    return copy_bytes(heap, text, strlen(text));
}

char *dp_lower_case(char *text)
{
    for (char *letter = text; *letter; letter++)
        if (*letter >= 'A' && *letter <= 'Z')
            *letter += 'a' - 'A';
    return text;
}

bool dp_has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

void dp_words_add(struct dp_heap *heap, struct dp_words *words, const char *word, size_t length)
{
    if (words->count + 2 > words->capacity) {
        words->capacity = 2 * words->count + 2;
        words->items = dp_resize(heap, words->items, words->capacity * sizeof *words->items);
    }
    words->items[words->count++] = copy_bytes(heap, word, length);
    words->items[words->count] = NULL;
}

const char *dp_quote_word(struct dp_heap *heap, const char *word)
{
    if (*word && !strpbrk(word, " \t\r\n'\"\\$`&|;<>()[]{}*?!#~"))
        return word;
    struct dp_text quoted = {.heap = heap};
    for (; *word; word++)
        dp_text_append(&quoted, *word == '\'' ? "'\"'\"'" : word, *word == '\'' ? 5 : 1);
    return dp_format(heap, "'%s'", quoted.bytes ? quoted.bytes : "");
}

const char *dp_words_for_shell(struct dp_heap *heap, struct dp_words words)
{
    struct dp_text line = {.heap = heap};
    for (size_t i = 0; i < words.count; i++)
        dp_text_print(&line, " %s", dp_quote_word(heap, words.items[i]));
    return line.bytes ? line.bytes : "";
}

bool dp_words_hold(struct dp_words words, const char *word)
{
    for (size_t i = 0; i < words.count; i++)
        if (strcmp(words.items[i], word) == 0)
            return true;
    return false;
}

static int compare_words(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void dp_words_sort(struct dp_words words)
{
    if (words.count > 0)
        qsort(words.items, words.count, sizeof *words.items, compare_words);
}

struct dp_words dp_split(struct dp_heap *heap, const char *text, const char *separators)
{
    struct dp_words words = {0};
    while (*(text += strspn(text, separators))) {
        const size_t length = strcspn(text, separators);
        dp_words_add(heap, &words, text, length);
        text += length;
    }
    return words;
}

bool dp_split_quoted(struct dp_heap *heap, const char *text, struct dp_words *words, struct dp_error *error)
{
    static const char blanks[] = " \t\r\n";
    while (*(text += strspn(text, blanks))) {
        struct dp_text word = {.heap = heap};
        dp_text_append(&word, "", 0);
        for (; *text && !strchr(blanks, *text); text++) {
            const bool is_quote = *text == '"' || *text == '\'';
            const char *end = is_quote ? strchr(text + 1, *text) : text;
            if (!end)
                return DP_FAIL(error, "the quote in %.80s is not closed", text);
            dp_text_append(&word, text + is_quote, is_quote ? (size_t)(end - text - 1) : 1);
            text = end;
        }
        dp_words_add(heap, words, word.bytes, word.length);
    }
    return true;
}

bool dp_next_name(const char **names, char name[DP_LONGEST_KEYWORD + 1])
{
    const size_t length = strcspn(*names, " ");
    DP_ASSERT(length <= DP_LONGEST_KEYWORD);
    *(char *)mempcpy(name, *names, length) = '\0';
    *names += length + strspn(*names + length, " ");
    return length > 0;
}

bool dp_is_among(const char *name, const char *names)
{
    for (char listed[DP_LONGEST_KEYWORD + 1]; dp_next_name(&names, listed);)
        if (strcmp(listed, name) == 0)
            return true;
    return false;
}

static size_t least(size_t one, size_t other)
{
    return one < other ? one : other;
}

static bool are_alike(char one, char other)
{
    return tolower((unsigned char)one) == tolower((unsigned char)other);
}

/* Levenshtein's distance, ignoring case, in which a swap of neighbours is one edit. */
static size_t edit_distance(const char *from, const char *to)
{
    const size_t length = strlen(to);
    size_t rows[3][DP_LONGEST_KEYWORD + 1], i = 0;
    for (size_t j = 0; j <= length; j++)
        rows[0][j] = j;
    for (; from[i]; i++) {
        const size_t *older = rows[(i + 2) % 3], *old = rows[i % 3];
        size_t *row = rows[(i + 1) % 3];
        row[0] = i + 1;
        for (size_t j = 0; j < length; j++) {
            row[j + 1] = least(least(old[j + 1], row[j]) + 1, old[j] + !are_alike(from[i], to[j]));
            if (i > 0 && j > 0 && are_alike(from[i], to[j - 1]) && are_alike(from[i - 1], to[j]))
                row[j + 1] = least(row[j + 1], older[j - 1] + 1);
        }
    }
    return rows[i % 3][length];
}

void dp_suggest(struct dp_suggestion *suggestion, const char *name)
{
    const size_t length = strlen(name);
    if (length > DP_LONGEST_KEYWORD)
        return;
    const size_t distance = edit_distance(suggestion->typed, name);
    const bool is_near = distance <= (length + 2) / 3 && distance < length;
    if (is_near && (!suggestion->hint[0] || distance < suggestion->distance)) {
        suggestion->distance = distance;
        snprintf(suggestion->hint, sizeof suggestion->hint, " (did you mean '%s'?)", name);
    }
}

void dp_suggest_among(struct dp_suggestion *suggestion, const char *names)
{
    for (char name[DP_LONGEST_KEYWORD + 1]; dp_next_name(&names, name);)
        dp_suggest(suggestion, name);
}
