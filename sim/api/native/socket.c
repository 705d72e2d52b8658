#include <doppel/socket.h>

#include "api/native/front.h"

#include <string.h>

static bool require_port(struct dp_post *post, int port)
{
    return DP_REQUIRE(post, port >= 1 && port <= UINT16_MAX, "the port is %d, and must be 1 to 65535", port);
}

doppel_socket *doppel_listen(int first, int last)
{
    struct dp_post *post = DP_ENTER_POST();
    const bool is_valid = require_port(post, first) && require_port(post, last) &&
                          DP_REQUIRE(post, first <= last, "there is no port from %d to %d", first, last);
    return dp_conclude_with(post, is_valid ? dp_socket_listen(post, first, last) : NULL);
}

doppel_socket *doppel_connect(const char *host, int port, double timeout)
{
    struct dp_post *post = DP_ENTER_POST();
    const bool is_valid = dp_require_given(post, host, "host") && dp_require_short_name(post, host) &&
                          require_port(post, port) && dp_require_seconds(post, timeout, "timeout");
    return dp_conclude_with(post, is_valid ? dp_socket_connect(post, host, port, dp_post_now(post) + timeout)
                                           : NULL);
}

doppel_socket *doppel_connect_task(int task)
{
    struct dp_post *post = DP_ENTER_POST();
    const bool is_valid = DP_REQUIRE(post, task >= 0, "%d is not the id of a task", task);
    return dp_conclude_with(post, is_valid ? dp_socket_to_task(post, task) : NULL);
}

doppel_socket *doppel_open_file(const char *path, const char *mode)
{
    struct dp_post *post = DP_ENTER_POST();
    const bool is_valid = dp_require_given(post, path, "path") && dp_require_given(post, mode, "mode") &&
                          DP_REQUIRE(post, strcmp(mode, "r") == 0 || strcmp(mode, "w") == 0,
                                     "the mode is '%s', and must be 'r' or 'w'", mode);
    return dp_conclude_with(post, is_valid ? dp_file_open(post, path, mode[0] == 'w') : NULL);
}

int doppel_close(doppel_socket *socket)
{
    struct dp_post *post = DP_ENTER_POST();
    return dp_require_socket(post, socket) ? dp_conclude(post, dp_socket_close(post, socket))
                                           : dp_reject(post);
}

int doppel_describe(doppel_socket *socket, struct doppel_socket_info *info)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!dp_require_given(post, socket, "socket") || !dp_require_given(post, info, "place for the result"))
        return dp_reject(post);
    return dp_conclude(post, dp_socket_describe(post, socket, info));
}

int doppel_set_name(const char *name)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!dp_require_short_name(post, name))
        return dp_reject(post);
    dp_post_set_name(post, name);
    return 0;
}

int doppel_probe(doppel_socket *socket, size_t size, double timeout, struct doppel_path *path)
{
    struct dp_post *post = DP_ENTER_POST();
    if (!dp_require_peer(post, socket) || !dp_require_seconds(post, timeout, "timeout") ||
        !dp_require_given(post, path, "place for the result") ||
        !DP_REQUIRE(post, size > 0 && size <= DP_LARGEST_PAYLOAD, "a probe has 1 byte to 1 GiB"))
        return dp_reject(post);
    return dp_conclude(post, dp_post_probe(post, socket, size, dp_post_now(post) + timeout, path));
}
