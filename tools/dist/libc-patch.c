/* Linked ahead of the C library in every static build, to replace what costs most for least. */

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Linked, and never reached, for naming another thread and for symbols in a shared library. It
 * would bring 10 KiB of printf. */
int snprintf(char *restrict buffer, size_t size, const char *restrict format, ...) {
    static const char why[] = "snprintf is left out of static builds: see tools/dist/libc-patch.c\n";
    (void)buffer, (void)size, (void)format;
    write(STDERR_FILENO, why, sizeof why - 1);
    abort();
}

/* Only getaddrinfo sorts, and at most 48 addresses. The library's own sort is 14 KiB. */
void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    unsigned char *first = base;
    for (size_t next = 1; next < count; next++) {
        for (unsigned char *at = first + next * size; at > first && compare(at - size, at) > 0; at -= size) {
            for (unsigned char *byte = at; byte < at + size; byte++) {
                unsigned char moved = *byte;
                *byte = *(byte - size);
                *(byte - size) = moved;
            }
        }
    }
}

/* Searches only short names, for getenv and the resolver. The library's own is 700 bytes of SIMD. */
char *__strchrnul(const char *text, int wanted) {
    while (*text && *text != (char)wanted) {
        text++;
    }
    return (char *)text;
}

static inline uint64_t load64(const unsigned char *from) {
    uint64_t word;
    __builtin_memcpy(&word, from, sizeof word);
    return word;
}

static inline uint32_t load32(const unsigned char *from) {
    uint32_t word;
    __builtin_memcpy(&word, from, sizeof word);
    return word;
}

/* Rust's `==` on strings calls this, and the library's own compares a byte at a time. Here the
 * last word overlaps the one before it, so that no tail is left. */
int bcmp(const void *left, const void *right, size_t size) {
    const unsigned char *a = left, *b = right;
    if (size >= 8) {
        for (size_t at = 0; at < size - 8; at += 8) {
            if (load64(a + at) != load64(b + at)) {
                return 1;
            }
        }
        return load64(a + size - 8) != load64(b + size - 8);
    }
    if (size >= 4) {
        return load32(a) != load32(b) || load32(a + size - 4) != load32(b + size - 4);
    }
    return size > 0 && (a[0] != b[0] || a[size / 2] != b[size / 2] || a[size - 1] != b[size - 1]);
}
