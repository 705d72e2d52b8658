/* The format of a file socket. All numbers are 32 bits, least significant byte first.
 *
 *     "DOPPELMS", the format's version
 *     for each record: its size, its CRC-32, the CRC-32 of those eight bytes, its bytes
 *     an empty record, so that a file which is cut between two records is known to be */
#pragma once

#include "base/text/text.h"

enum dp_record_outcome { DP_RECORD_DONE, DP_RECORD_NOT_YET, DP_RECORD_END, DP_RECORD_FAILED };

struct dp_record {
    const void *bytes;
    size_t size;
};

void dp_records_begin(struct dp_text *output);
void dp_records_append(struct dp_text *output, struct dp_record record);

/* Starts as `{.input.heap = heap}`. Its memory grows with the bytes it is fed, not the sizes they claim. */
struct dp_record_decoder {
    struct dp_text input;
    size_t used;  /* of the input */
    size_t count; /* of whole records so far */
    bool has_begun;
};

void dp_records_feed(struct dp_record_decoder *decoder, const void *bytes, size_t size);

/* The next record, which lasts until the next feed. `is_all` says that nothing more will be fed. After the
 * end or a failure, the outcome stays the same. */
enum dp_record_outcome dp_records_next(struct dp_record_decoder *decoder, bool is_all,
                                       struct dp_record *record, struct dp_error *error);
