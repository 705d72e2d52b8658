/* Whole files and paths, for inputs and reports. Checkpoints go through realm/store.h instead. */
#pragma once

#include "base/text/text.h"

/* Appends the file to `contents`, whose `bytes` are then never null. Refuses one above `limit` bytes. */
bool dp_read_file(const char *path, size_t limit, struct dp_text *contents, struct dp_error *error);

/* The descriptor of this process that a path such as /dev/stdout or /dev/fd/3 stands for, or -1. */
int dp_descriptor_named(const char *path);

/* Opens a file to replace its contents. A path that stands for a descriptor, or leads where standard output
 * or error goes, continues that instead, since it may be a log. On failure it is -1, and errno says why. */
int dp_open_output(const char *path);

/* Writes a whole file, as opened by dp_open_output. */
bool dp_write_file(const char *path, const char *bytes, size_t length, struct dp_error *error);

/* Whether dp_write_file could, so that a long job does not find out at its end. Changes nothing. */
bool dp_check_writable(const char *path, struct dp_error *error);

/* Writes every byte, waiting where the descriptor would block. On failure errno says why. */
bool dp_write_all(int descriptor, const void *bytes, size_t length);

/* Copies a file, from its start. On failure errno says why. */
bool dp_copy_out(int file, int destination);

/* Flushes `stdout`, and fails if anything that was printed there is lost. */
bool dp_finish_printing(struct dp_error *error);

bool dp_is_same_file(int one, int other);

/* As mkdir -p. */
bool dp_make_directories(const char *path, struct dp_error *error);

/* As rm -r: symbolic links are removed, not followed. */
void dp_remove_tree(const char *path);

/* An absolute path under $TMPDIR that no one else can guess. */
char *dp_temporary_path(struct dp_heap *heap);

/* An empty file under $TMPDIR that goes when it is closed. On failure it is -1, and errno says why. */
int dp_open_nameless_file(void);

/* At an absolute path, where nothing may be yet. */
bool dp_make_private_directory(const char *path, struct dp_error *error);

/* Creates an empty private directory under $TMPDIR. Null on failure. */
char *dp_make_temporary_directory(struct dp_heap *heap, struct dp_error *error);

/* All of `path` before its last slash, or ".". */
char *dp_directory_of(struct dp_heap *heap, const char *path);

/* `path` made absolute, a relative one starting from `directory` (null for the working directory). It need
 * not exist. */
char *dp_absolute_path(struct dp_heap *heap, const char *directory, const char *path);

/* The absolute path of one of the libraries installed beside libdoppel.so, or of their directory for "". */
char *dp_library_path(struct dp_heap *heap, const char *name);
