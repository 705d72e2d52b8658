#include "transports/tcp/framing.h"

#include <string.h>

struct dp_tcp_record dp_tcp_decode(const unsigned char *bytes, size_t length)
{
    struct dp_tcp_header header;
    if (length < sizeof header)
        return (struct dp_tcp_record){.state = DP_TCP_PARTIAL};
    memcpy(&header, bytes, sizeof header);
    if (header.check != ~header.size || header.size == 0 || header.size > DP_TCP_MAX_FRAME)
        return (struct dp_tcp_record){.state = DP_TCP_GARBAGE};

    const size_t span = sizeof header + header.size + dp_tcp_padding(header.size);
    return (struct dp_tcp_record){
        .state = length < span ? DP_TCP_PARTIAL : DP_TCP_WHOLE, .size = header.size, .span = span};
}
