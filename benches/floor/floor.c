/* The floor: what the kernel charges for a call. It answers `echo` without parsing anything: one
 * fixed reply for each newline on stdin, or for each read from a socket.
 *
 * With --copy it is the floor for long texts: it reads a whole request, copies the text into its reply
 * as it was spelt, and sends that.
 *
 * Usage: floor [--copy] [--http 127.0.0.1:0]    The address is always that one. */

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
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

/* Serves one request, blocking until it is done. Returns whether it went well. */
static int copy_text(int fd) {
    static char request[4 << 20], reply[5 << 20];
    static const char open[] = "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"content\":[{\"type\":\"text\",";
    ssize_t got = recv(fd, request, sizeof request - 1, 0), more = 1;
    if (got <= 0) {
        return 0;
    }
    request[got] = 0;
    char *length = strstr(request, "Content-Length: "), *body = strstr(request, "\r\n\r\n");
    ssize_t whole = length && body ? body + 4 - request + atol(length + 16) : 0;
    if (whole < 1024 || whole > (ssize_t)sizeof request) {
        return 0;
    }
    while (got < whole && (more = recv(fd, request + got, (size_t)(whole - got), 0)) > 0) {
        got += more;
    }
    char *start = memmem(body, 256, "\"text\":", 7), *end = memmem(request + whole - 1024, 1024, "},\"_meta\"", 9);
    if (more <= 0 || !start || !end) {
        return 0;
    }
    size_t text = (size_t)(end - start);
    size_t used = (size_t)sprintf(reply, "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %zu\r\n\r\n%s",
                                  sizeof open - 1 + text + 4, open);
    memcpy(reply + used, start, text);
    memcpy(reply + used + text, "}]}}", 4);
    used += text + 4;
    return send(fd, reply, used, MSG_NOSIGNAL) == (ssize_t)used;
}

static int send_fixed(int fd) {
    return recv(fd, input, sizeof input, 0) > 0 && send(fd, HEAD REPLY, sizeof(HEAD REPLY) - 1, MSG_NOSIGNAL) >= 0;
}

static int watch(int epoll, int fd) {
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
}

static int serve_http(int copies) {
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
                watch(epoll, accept4(listener, NULL, NULL, copies ? 0 : SOCK_NONBLOCK));
            } else if (!(copies ? copy_text(fd) : send_fixed(fd))) {
                close(fd);
            }
        }
    }
}

int main(int argc, char **argv) {
    return argc > 1 ? serve_http(strcmp(argv[1], "--copy") == 0) : serve_stdio();
}
