/* Strings: building, splitting, and finding the name that a user meant. */
#pragma once

#include "base/error.h"
#include "base/heap.h"

/* A string that grows. `(struct dp_text){.heap = heap}` is an empty one; `bytes` is null until the first
 * append, and ends in a NUL after it. */
struct dp_text {
    struct dp_heap *heap;
    char *bytes;
    size_t length, capacity;
};

void dp_text_append(struct dp_text *text, const char *bytes, size_t length);
void dp_text_print(struct dp_text *text, const char *format, ...) DP_PRINTF(2);

/* Removes the first `length` bytes. */
void dp_text_drop(struct dp_text *text, size_t length);

char *dp_format(struct dp_heap *heap, const char *format, ...) DP_PRINTF(2) __attribute__((returns_nonnull));
char *dp_copy_text(struct dp_heap *heap, const char *text) __attribute__((returns_nonnull));

/* In place, and whatever the locale. */
char *dp_lower_case(char *text);

bool dp_has_prefix(const char *text, const char *prefix);

/* Strings in order. A null follows the last, as execv wants, once there is one. */
struct dp_words {
    char **items;
    size_t count, capacity; /* a capacity of 0 is not known */
};

/* Adds a copy of the first `length` bytes of `word`. */
void dp_words_add(struct dp_heap *heap, struct dp_words *words, const char *word, size_t length);

/* As a shell reads it back, and so a scenario's `args`. The second puts a blank before each word. */
const char *dp_quote_word(struct dp_heap *heap, const char *word);
const char *dp_words_for_shell(struct dp_heap *heap, struct dp_words words);

bool dp_words_hold(struct dp_words words, const char *word);
void dp_words_sort(struct dp_words words);

/* The non-empty pieces of `text` between any of `separators`. */
struct dp_words dp_split(struct dp_heap *heap, const char *text, const char *separators);

/* Adds the words of `text`, which blanks part except within single or double quotes. */
bool dp_split_quoted(struct dp_heap *heap, const char *text, struct dp_words *words, struct dp_error *error);

/* For the tables in our own code, which list names between blanks. */
enum { DP_LONGEST_KEYWORD = 127 };
bool dp_next_name(const char **names, char name[DP_LONGEST_KEYWORD + 1]);
bool dp_is_among(const char *name, const char *names);

/* Offer it every valid name, and it keeps the nearest to `typed`. Start with `{.typed = name}`. */
struct dp_suggestion {
    const char *typed;
    size_t distance;
    char hint[160]; /* " (did you mean 'NAME'?)", or empty if no name was near */
};

void dp_suggest(struct dp_suggestion *suggestion, const char *name);
void dp_suggest_among(struct dp_suggestion *suggestion, const char *names);
