#include "study/fingerprint.h"

#include "base/files.h"
#include "base/hash.h"
#include "base/system.h"
#include "runtime/program.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_TEXT = 1 << 30 };

struct hasher {
    struct dp_heap *heap;
    struct dp_map *known;
    uint64_t hash;
};

typedef uint64_t file_hash(struct dp_heap *heap, const char *path);

/* Zero for what is no file, or cannot be read. */
static uint64_t hash_contents(struct dp_heap *heap, const char *path)
{
    (void)heap;
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return 0;
    uint64_t hash = (uint64_t)status.st_size;
    for (bool has_more = true; has_more;) {
        uint64_t words[512] = {0};
        has_more = fread(words, 1, sizeof words, file) == sizeof words;
        for (size_t i = 0; i < DP_COUNT_OF(words); i++)
            hash = dp_hash_add(hash, words[i]);
    }
    fclose(file);
    return hash;
}

/* With the profiles that it names in attributes such as speed_file. */
static uint64_t hash_platform(struct dp_heap *heap, const char *path)
{
    uint64_t hash = hash_contents(heap, path);
    struct dp_text text = {.heap = heap};
    struct dp_error unreadable;
    if (!hash || !dp_read_file(path, LARGEST_TEXT, &text, &unreadable))
        return hash;
    for (const char *rest = text.bytes; (rest = strstr(rest, "file"));) {
        rest += strlen("file");
        rest += strspn(rest, "= \t\r\n");
        if (*rest != '"' && *rest != '\'')
            continue;
        const char *name = dp_format(heap, "%.*s", (int)(strchrnul(rest + 1, *rest) - rest - 1), rest + 1);
        hash =
            dp_hash_add(hash, hash_contents(heap, dp_absolute_path(heap, dp_directory_of(heap, path), name)));
    }
    return hash;
}

/* What ldd prints, since only the loader knows where it will look. */
static const char *list_libraries(struct dp_heap *heap, const char *program)
{
    struct dp_text listing = {.heap = heap};
    dp_capture((char *[]){dp_copy_text(heap, "ldd"), dp_absolute_path(heap, NULL, program), NULL}, &listing);
    return listing.bytes;
}

/* The system's libraries are left out: they may differ between the nodes of one cluster. */
static uint64_t hash_program(struct dp_heap *heap, const char *path)
{
    uint64_t hash = hash_contents(heap, path);
    const struct dp_words lines = dp_split(heap, list_libraries(heap, path), "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *library = strchr(lines.items[i], '/'), *address = strstr(lines.items[i], " (0x");
        if (!library || !address || dp_has_prefix(library, "/lib") || dp_has_prefix(library, "/usr/lib"))
            continue;
        *address = '\0';
        hash = dp_hash_add(hash, hash_contents(heap, library));
    }
    return hash;
}

static void add_file(struct hasher *hasher, const char *path, file_hash *hash_file)
{
    const uint64_t key = dp_hash_add_text((uintptr_t)hash_file, path);
    uint64_t *hash = dp_map_get(hasher->known, key);
    if (!hash) {
        hash = DP_NEW(hasher->known->heap, uint64_t);
        *hash = hash_file(hasher->heap, path);
        dp_map_put(hasher->known, key, hash);
    }
    hasher->hash = dp_hash_add(hasher->hash, *hash);
}

static void add_text(struct hasher *hasher, const char *text)
{
    hasher->hash = dp_hash_add_text(hasher->hash, text);
}

/* An argument may be a program for a wrapper to run. Any other file that one names may well be an output. */
static void add_word(struct hasher *hasher, const char *word, bool is_program)
{
    struct dp_executable executable;
    struct dp_error not_a_program;
    if (is_program && *word == '/')
        add_text(hasher, basename(word));
    else
        add_text(hasher, word);
    if ((is_program || *word == '/') && dp_executable_find(hasher->heap, word, &executable, &not_a_program))
        add_file(hasher, executable.path, hash_program);
}

static void add_setting(struct hasher *hasher, const char *setting)
{
    char *name = dp_copy_text(hasher->heap, setting), *value = strchr(name, '=');
    *value++ = '\0';
    add_text(hasher, name);
    if (strcmp(name, "trace") == 0) /* a run is done again if its trace is wanted under another name */
        add_text(hasher, basename(value));
    if (dp_words_hold(dp_split(hasher->heap, "report trace compute-record", " "), name))
        return;
    if (dp_has_prefix(name, "app-"))
        add_word(hasher, value, strcmp(name, "app-path") == 0 || *value == '/');
    else if (*value == '/')
        add_file(hasher, value, strcmp(name, "platform") == 0 ? hash_platform : hash_contents);
    else
        add_text(hasher, value);
}

uint64_t dp_trial_fingerprint(const struct dp_trial *trial, struct dp_map *known)
{
    struct hasher hasher = {.heap = trial->jobs->heap, .known = known};
    add_file(&hasher, dp_library_path(hasher.heap, "libdoppel.so.1"), hash_contents);
    add_file(&hasher, dp_library_path(hasher.heap, "libdoppel-sg.so.1"), hash_contents);
    for (const struct dp_options *job = trial->jobs; job < trial->jobs + trial->job_count; job++) {
        hasher.hash = dp_hash_add(hasher.hash, job->command.count);
        for (size_t i = 0; i < job->command.count; i++)
            add_word(&hasher, job->command.items[i], i == 0);
        for (size_t i = 0; i < job->settings.count; i++)
            add_setting(&hasher, job->settings.items[i]);
    }
    for (const struct dp_input *input = trial->inputs; input < trial->inputs + trial->input_count; input++) {
        add_text(&hasher, input->name);
        if (input->source)
            add_file(&hasher, input->source, hash_contents);
        else
            add_text(&hasher, input->contents);
    }
    return hasher.hash;
}
