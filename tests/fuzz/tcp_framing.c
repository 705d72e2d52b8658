/* Feeds the decoder that finds frames in a TCP stream. */
#include "base/error.h"
#include "transports/tcp/framing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct dp_tcp_record record;
    for (; (record = dp_tcp_decode(bytes, size)).state == DP_TCP_WHOLE;
         bytes += record.span, size -= record.span) {
        DP_ASSERT(record.size > 0 && sizeof(struct dp_tcp_header) + record.size <= record.span);
        DP_ASSERT(record.span <= size && record.span % DP_TCP_ALIGNMENT == 0);
        DP_ASSERT(dp_tcp_decode(bytes, record.span - 1).state == DP_TCP_PARTIAL);
    }
    /* The reader reserves a partial record's span. */
    DP_ASSERT(record.span <= sizeof(struct dp_tcp_header) + DP_TCP_MAX_FRAME);
    return 0;
}
