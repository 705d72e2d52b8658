#include "study/run/fingerprint.h"

#include "base/hash.h"
#include "base/os/files.h"
#include "base/os/system.h"
#include "runtime/launch/program.h"
#include "study/reads/log.h"
#include "study/scenario/paths.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_TEXT = 1 << 30 };

struct hasher {
    struct dp_heap *heap;
    struct dp_known_files *known;
    enum dp_realms realm;
    uint64_t hash;
};

struct known_file {
    uint64_t stamp, hash;
};

typedef uint64_t file_hash(struct dp_heap *heap, const char *path);

uint64_t dp_hash_contents(const char *path)
{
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

static uint64_t hash_contents(struct dp_heap *heap, const char *path)
{
    (void)heap;
    return dp_hash_contents(path);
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

/* The system's libraries are left out: they may differ between the shards of one study. */
static uint64_t hash_program(struct dp_heap *heap, const char *path)
{
    uint64_t hash = hash_contents(heap, path);
    const struct dp_words lines = dp_split(heap, list_libraries(heap, path), "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *library = strchr(lines.items[i], '/'), *address = strstr(lines.items[i], " (0x");
        if (!library || !address || dp_is_system_path(library))
            continue;
        *address = '\0';
        hash = dp_hash_add(hash, hash_contents(heap, library));
    }
    return hash;
}

static void add_file(struct hasher *hasher, const char *path, file_hash *hash_file)
{
    const uint64_t key = dp_hash_add_text((uintptr_t)hash_file, path);
    const uint64_t stamp = dp_file_stamp(path);
    struct dp_map *hashes = &hasher->known->hashes;
    struct known_file *file = dp_map_get(hashes, key);
    if (!file) {
        file = DP_NEW(hashes->heap, struct known_file);
        file->hash = hash_file(hasher->heap, path);
        dp_map_put(hashes, key, file);
    } else if (file->stamp != stamp && file->hash != hash_file(hasher->heap, path)) {
        hasher->known->changed = dp_copy_text(hashes->heap, path);
    }
    file->stamp = stamp;
    hasher->hash = dp_hash_add(hasher->hash, file->hash);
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

static bool has_effect(const struct hasher *hasher, const char *name, const char *value)
{
    for (const struct dp_param *param = dp_param_table; param < dp_param_table + dp_param_count; param++)
        if (strcmp(name, "param") == 0 && dp_has_prefix(value, param->name) &&
            value[strlen(param->name)] == '=')
            return param->realms & hasher->realm;
    struct dp_error checked_before;
    return dp_option_find(name, &checked_before)->realms & hasher->realm;
}

static void add_setting(struct hasher *hasher, const char *setting)
{
    char *name = dp_copy_text(hasher->heap, setting), *value = strchr(name, '=');
    *value++ = '\0';
    if (strcmp(name, "seed") == 0 || dp_is_among(name, DP_OUTPUT_OPTIONS) || !has_effect(hasher, name, value))
        return;
    add_text(hasher, name);
    if (dp_is_among(name, "app-path app-word"))
        add_word(hasher, value, strcmp(name, "app-path") == 0 || *value == '/');
    else if (dp_option_names_file(name, value) && strcmp(name, "wdir") != 0)
        add_file(hasher, value, strcmp(name, "platform") == 0 ? hash_platform : hash_contents);
    else
        add_text(hasher, value);
}

uint64_t dp_trial_fingerprint(const struct dp_trial *trial, struct dp_known_files *known)
{
    struct hasher hasher = {.heap = trial->jobs->heap,
                            .known = known,
                            .realm = trial->jobs->platform ? DP_REALMS_SIMULATED : DP_REALMS_LIVE};
    add_file(&hasher, dp_library_path(hasher.heap, "libdoppel.so.1"), hash_contents);
    add_file(&hasher, dp_library_path(hasher.heap, "libdoppel-runtime.so.1"), hash_contents);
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
