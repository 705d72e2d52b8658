/* Feeds the decoders behind a file socket: records, messages and payloads. A mutated checksum stops a record,
 * so the input is also read as the inside of one. */
#include "message/native/message.h"
#include "transports/file/records.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define LAYOUT                                                           \
    "int8_t count; string names[count]; uint16_t size; byte data[size];" \
    "struct { double x; string tags[2]; byte n; float v[n]; } parts[count]"

static const struct dp_shape *fuzzed_shape(void)
{
    static struct dp_heap heap;
    static const struct dp_shape *shape;
    if (!shape) {
        struct dp_error error;
        dp_heap_init(&heap);
        shape = dp_shape_parse(&heap, LAYOUT, &error);
    }
    return shape;
}

/* What unpacks must pack to the same bytes. */
static void read_payload(struct dp_heap *heap, char *body, size_t size)
{
    struct dp_error error;
    const struct dp_shape *shape = fuzzed_shape();
    struct dp_unpacked unpacked = {0};
    if (!dp_payload_unpack(shape, body, size, heap, &unpacked))
        return;
    size_t packed_size;
    DP_ASSERT(dp_payload_measure(shape, unpacked.blocks[0], &packed_size, &error) && packed_size == size);
    void *packed = dp_alloc(heap, size);
    dp_payload_pack(shape, unpacked.blocks[0], packed);
    DP_ASSERT(memcmp(packed, body, size) == 0);
}

static void read_message(struct dp_heap *heap, struct dp_record record)
{
    struct dp_native_message *message = dp_native_message_blank(heap, record.size);
    memcpy((char *)message + offsetof(struct dp_native_message, head), record.bytes, record.size);
    if (dp_native_message_is_sound(message))
        read_payload(heap, dp_native_message_body(message), dp_native_message_body_size(message));
}

/* In pieces, as from a pipe. Returns how many records it held. */
static size_t read_file(struct dp_heap *heap, const char *bytes, size_t size, size_t piece)
{
    struct dp_record_decoder decoder = {.input.heap = heap};
    struct dp_record record;
    struct dp_error error;
    for (size_t fed = 0;;) {
        const enum dp_record_outcome outcome = dp_records_next(&decoder, fed == size, &record, &error);
        if (outcome == DP_RECORD_DONE) {
            read_message(heap, record);
        } else if (outcome == DP_RECORD_NOT_YET) {
            DP_ASSERT(fed < size);
            const size_t more = size - fed < piece ? size - fed : piece;
            dp_records_feed(&decoder, bytes + fed, more);
            fed += more;
        } else {
            return decoder.count;
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return 0;
    struct dp_heap heap;
    dp_heap_init(&heap);
    const size_t piece = 1 + (size_t)bytes[size - 1];
    read_file(&heap, (const char *)bytes, size, piece);
    read_payload(&heap, memcpy(dp_alloc(&heap, size), bytes, size), size);

    struct dp_text file = {.heap = &heap};
    dp_records_begin(&file);
    dp_records_append(&file, (struct dp_record){bytes, size});
    dp_text_append(&file, (const char *)bytes, size);
    DP_ASSERT(read_file(&heap, file.bytes, file.length, piece) >= 1);
    dp_heap_release(&heap);
    return 0;
}
