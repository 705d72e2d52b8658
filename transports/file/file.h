/* Records in a real file or pipe, in either realm. Nothing blocks: after DP_RECORD_NOT_YET, try again. */
#pragma once

#include "transports/file/records.h"

struct dp_record_file;

/* A pipe is not opened for writing before it has a reader. */
enum dp_record_outcome dp_record_file_open(struct dp_heap *heap, const char *path, bool writes,
                                           struct dp_record_file **file, struct dp_error *error);

/* Queues a record for the next flush. An empty one ends the file. */
void dp_record_file_append(struct dp_record_file *file, const void *bytes, size_t size);
enum dp_record_outcome dp_record_file_flush(struct dp_record_file *file, struct dp_error *error);

/* The record lasts until the next call. */
enum dp_record_outcome dp_record_file_read(struct dp_record_file *file, struct dp_record *record,
                                           struct dp_error *error);

bool dp_record_file_close(struct dp_record_file *file, struct dp_error *error);
