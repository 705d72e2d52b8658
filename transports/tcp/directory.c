#include "transports/tcp/directory.h"

#include "base/text/units.h"
#include "transports/transport.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct entry {
    char text[48];
};

static struct entry key_of(const struct dp_process *self, struct dp_address address)
{
    struct entry key;
    snprintf(key.text, sizeof key.text, "tcp/%d/%d/%d", self->job->facts.incarnation, address.node,
             address.port);
    return key;
}

static struct sockaddr_in loopback(uint16_t number)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(number), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static bool listen_and_publish(const struct dp_port *port, int door, struct dp_error *error)
{
    struct sockaddr_in address = loopback(0);
    socklen_t length = sizeof address;
    if (door < 0 || bind(door, (struct sockaddr *)&address, length) != 0 || listen(door, SOMAXCONN) != 0 ||
        getsockname(door, (struct sockaddr *)&address, &length) != 0)
        return DP_FAIL(error, "cannot listen on the loopback interface: %s", strerror(errno));

    const struct entry key = key_of(port->process, port->address);
    struct entry number;
    snprintf(number.text, sizeof number.text, "%d", ntohs(address.sin_port));
    const struct dp_control question = {.kind = DP_CONTROL_PUBLISH, .key = key.text, .text = number.text};
    return dp_ask(port->process, question).result || DP_FAIL(error, DP_PORT_TAKEN);
}

static int keep_if(bool is_wanted, int descriptor)
{
    if (!is_wanted && descriptor >= 0)
        close(descriptor);
    return is_wanted ? descriptor : -1;
}

int dp_tcp_open_door(const struct dp_port *port, struct dp_error *error)
{
    const int door = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return keep_if(listen_and_publish(port, door, error), door);
}

void dp_tcp_withdraw(const struct dp_port *port)
{
    const struct entry key = key_of(port->process, port->address);
    dp_tell(port->process, (struct dp_control){.kind = DP_CONTROL_WITHDRAW, .key = key.text});
}

static bool look_up(struct dp_process *self, struct dp_address peer, int64_t *number, struct dp_error *error)
{
    const struct entry key = key_of(self, peer);
    const char *text = dp_look_up(self, key.text);
    return text ? dp_parse_integer(text, 1, UINT16_MAX, number, error) : DP_FAIL(error, DP_PORT_NOT_OPEN);
}

/* On loopback the kernel completes the handshake within the call, whatever the peer is doing. */
static bool connect_to(int connection, struct sockaddr_in address, struct dp_error *error)
{
    if (connection < 0)
        return DP_FAIL(error, "%s", strerror(errno));
    while (connect(connection, (struct sockaddr *)&address, sizeof address) != 0 && errno != EISCONN)
        if (errno != EINTR)
            return DP_FAIL(error, "%s", errno == ECONNREFUSED ? DP_PORT_NOT_OPEN : strerror(errno));
    return true;
}

int dp_tcp_dial(struct dp_process *self, struct dp_address peer, struct dp_error *error)
{
    int64_t number;
    if (!look_up(self, peer, &number, error))
        return -1;
    const int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return keep_if(connect_to(connection, loopback((uint16_t)number), error), connection);
}
