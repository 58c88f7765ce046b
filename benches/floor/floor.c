/* The floor: what the kernel charges for a call. It answers `echo` without parsing anything: one
 * fixed reply for each newline on stdin, or for each read from a socket.
 *
 * Usage: floor [--http 127.0.0.1:0]    The address is always that one. */

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define REPLY                                                          \
    "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"resultType\":\"complete\"," \
    "\"content\":[{\"type\":\"text\",\"text\":\"hi\"}]}}\n"
#define HEAD "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: 100\r\n\r\n"
_Static_assert(sizeof REPLY - 1 == 100, "HEAD states the length of REPLY");

static char input[1 << 16], output[1 << 16];

static int serve_stdio(void) {
    ssize_t got;
    while ((got = read(STDIN_FILENO, input, sizeof input)) > 0) {
        size_t used = 0;
        char *end = input + got;
        for (char *at = input; (at = memchr(at, '\n', (size_t)(end - at))); at++) {
            if (used + sizeof REPLY > sizeof output) {
                return 1;
            }
            memcpy(output + used, REPLY, sizeof REPLY - 1);
            used += sizeof REPLY - 1;
        }
        if (write(STDOUT_FILENO, output, used) != (ssize_t)used) {
            return 1;
        }
    }
    return got < 0;
}

static int watch(int epoll, int fd) {
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
}

static int serve_http(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), epoll = epoll_create1(0), on = 1;
    /* Accepted sockets inherit TCP_NODELAY. */
    if (setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) ||
        bind(listener, (struct sockaddr *)&address, size) || listen(listener, 4096) ||
        getsockname(listener, (struct sockaddr *)&address, &size) || watch(epoll, listener)) {
        perror("floor");
        return 1;
    }
    fprintf(stderr, "listening on http://127.0.0.1:%d/mcp\n", ntohs(address.sin_port));
    for (;;) {
        struct epoll_event events[256];
        int ready = epoll_wait(epoll, events, 256, -1);
        for (int i = 0; i < ready; i++) {
            int fd = events[i].data.fd;
            if (fd == listener) {
                watch(epoll, accept4(listener, NULL, NULL, SOCK_NONBLOCK));
            } else if (recv(fd, input, sizeof input, 0) <= 0 ||
                       send(fd, HEAD REPLY, sizeof(HEAD REPLY) - 1, MSG_NOSIGNAL) < 0) {
                close(fd);
            }
        }
    }
}

int main(int argc, char **argv) {
    (void)argv;
    return argc > 1 ? serve_http() : serve_stdio();
}
