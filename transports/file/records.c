#include "transports/file/records.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <string.h>

#define MAGIC "DOPPELMS"

enum { VERSION = 1, MAGIC_SIZE = sizeof MAGIC - 1, PREAMBLE_SIZE = MAGIC_SIZE + 4, HEAD_SIZE = 12 };

static uint32_t checksum(const void *bytes, size_t size)
{
    return size ? crc32_gzip_refl(0, bytes, size) : 0;
}

static void append_number(struct dp_text *output, uint32_t number)
{
    const uint32_t stored = htole32(number);
    dp_text_append(output, (const char *)&stored, sizeof stored);
}

static uint32_t number_at(const char *bytes)
{
    uint32_t stored;
    memcpy(&stored, bytes, sizeof stored);
    return le32toh(stored);
}

void dp_records_begin(struct dp_text *output)
{
    dp_text_append(output, MAGIC, MAGIC_SIZE);
    append_number(output, VERSION);
}

void dp_records_append(struct dp_text *output, struct dp_record record)
{
    append_number(output, (uint32_t)record.size);
    append_number(output, checksum(record.bytes, record.size));
    append_number(output, checksum(output->bytes + output->length - 8, 8));
    if (record.size)
        dp_text_append(output, record.bytes, record.size);
}

void dp_records_feed(struct dp_record_decoder *decoder, const void *bytes, size_t size)
{
    if (decoder->used)
        dp_text_drop(&decoder->input, decoder->used);
    decoder->used = 0;
    dp_text_append(&decoder->input, bytes, size);
}

static enum dp_record_outcome fail(const struct dp_record_decoder *decoder, const char *how,
                                   struct dp_error *error)
{
    dp_error_set(error, "it %s after %zu whole message%s", how, decoder->count,
                 decoder->count == 1 ? "" : "s");
    return DP_RECORD_FAILED;
}

static enum dp_record_outcome lack(const struct dp_record_decoder *decoder, bool is_all,
                                   struct dp_error *error)
{
    return is_all ? fail(decoder, "is cut short", error) : DP_RECORD_NOT_YET;
}

static bool check_preamble(const char *preamble, struct dp_error *error)
{
    if (memcmp(preamble, MAGIC, MAGIC_SIZE) != 0)
        return DP_FAIL(error, "it is not a file of Doppel's messages");
    const uint32_t version = number_at(preamble + MAGIC_SIZE);
    return version == VERSION ||
           DP_FAIL(error, "it has format %u, and this Doppel reads format %d", version, VERSION);
}

enum dp_record_outcome dp_records_next(struct dp_record_decoder *decoder, bool is_all,
                                       struct dp_record *record, struct dp_error *error)
{
    if (!decoder->has_begun) {
        if (decoder->input.length < PREAMBLE_SIZE)
            return lack(decoder, is_all, error);
        if (!check_preamble(decoder->input.bytes, error))
            return DP_RECORD_FAILED;
        decoder->has_begun = true;
        decoder->used = PREAMBLE_SIZE;
    }
    const char *head = decoder->input.bytes + decoder->used;
    const size_t left = decoder->input.length - decoder->used;
    if (left < HEAD_SIZE)
        return lack(decoder, is_all, error);
    if (number_at(head + 8) != checksum(head, 8))
        return fail(decoder, "is damaged", error);
    const size_t size = number_at(head);
    if (size == 0 && left > HEAD_SIZE)
        return fail(decoder, "has bytes beyond its end", error);
    if (size == 0)
        return is_all ? DP_RECORD_END : DP_RECORD_NOT_YET;
    if (left - HEAD_SIZE < size)
        return lack(decoder, is_all, error);
    if (number_at(head + 4) != checksum(head + HEAD_SIZE, size))
        return fail(decoder, "is damaged", error);
    *record = (struct dp_record){head + HEAD_SIZE, size};
    decoder->used += HEAD_SIZE + size;
    decoder->count++;
    return DP_RECORD_DONE;
}
