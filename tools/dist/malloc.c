/* The allocator of the static builds.
 *
 * Zig's keeps free lists for each processor, and maps more memory before it has looked in all of
 * them. So a process keeps growing when one thread frees what another allocated, as happens
 * in every blocking call. Here all threads share the lists, and the heap never passes its peak. */

#define _GNU_SOURCE
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* musl's own lock, which costs nothing until there is a second thread. */
void __lock(volatile int *);
void __unlock(volatile int *);

/* A block up to LARGEST holds a power of two, and is cut from a chunk. A larger one is mapped. */
enum { SMALLEST_LOG = 4, LARGEST_LOG = 15, LARGEST = 1 << LARGEST_LOG, CHUNK = 256 << 10 };

/* Stands before every block. Its size is the alignment that malloc promises. */
typedef struct header {
    size_t capacity;
    union {
        /* In use: how far it has been moved into a larger block, to be aligned. */
        size_t shift;
        struct header *next_free;
    };
} header;

static volatile int lock;
static header *free_lists[LARGEST_LOG + 1];
static char *uncut;
static size_t uncut_size;

static unsigned log_of(size_t size) {
    return size <= 1 << SMALLEST_LOG ? SMALLEST_LOG : 32 - __builtin_clz((unsigned)size - 1);
}

static void *map(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

/* The lock must be held. What is left of a chunk was never touched, and costs no memory. */
static header *cut(size_t size) {
    if (uncut_size < size) {
        uncut = map(CHUNK);
        uncut_size = uncut ? CHUNK : 0;
    }
    if (!uncut) {
        return NULL;
    }
    uncut += size, uncut_size -= size;
    return (header *)(uncut - size);
}

static void *refuse(void) {
    errno = ENOMEM;
    return NULL;
}

void *malloc(size_t size) {
    header *block;
    if (size > LARGEST) {
        block = size <= PTRDIFF_MAX ? map(sizeof(header) + size) : NULL;
    } else {
        unsigned log = log_of(size);
        size = (size_t)1 << log;
        __lock(&lock);
        if ((block = free_lists[log])) {
            free_lists[log] = block->next_free;
        } else {
            block = cut(sizeof(header) + size);
        }
        __unlock(&lock);
    }
    if (!block) {
        return refuse();
    }
    *block = (header){.capacity = size};
    return block + 1;
}

void free(void *memory) {
    if (!memory) {
        return;
    }
    header *block = (header *)memory - 1;
    block = (header *)((char *)block - block->shift);
    if (block->capacity > LARGEST) {
        munmap(block, sizeof(header) + block->capacity);
        return;
    }
    header **list = &free_lists[log_of(block->capacity)];
    __lock(&lock);
    block->next_free = *list;
    *list = block;
    __unlock(&lock);
}

void *calloc(size_t count, size_t size) {
    void *memory = __builtin_mul_overflow(count, size, &size) ? refuse() : malloc(size);
    return memory && size <= LARGEST ? memset(memory, 0, size) : memory;
}

void *realloc(void *memory, size_t size) {
    if (!memory) {
        return malloc(size);
    }
    header *block = (header *)memory - 1;
    size_t capacity = block->capacity;
    if (size <= LARGEST && capacity == (size_t)1 << log_of(size)) {
        return memory;
    }
    if (size > LARGEST && size <= PTRDIFF_MAX && capacity > LARGEST && !block->shift) {
        block = mremap(block, sizeof(header) + capacity, sizeof(header) + size, MREMAP_MAYMOVE);
        if (block == MAP_FAILED) {
            return refuse();
        }
        block->capacity = size;
        return block + 1;
    }
    void *moved = malloc(size);
    if (moved) {
        memcpy(moved, memory, size < capacity ? size : capacity);
        free(memory);
    }
    return moved;
}

int posix_memalign(void **memory, size_t alignment, size_t size) {
    size_t padded;
    char *whole = __builtin_add_overflow(size, alignment, &padded) ? NULL : malloc(padded);
    if (!whole) {
        return ENOMEM;
    }
    size_t shift = -(uintptr_t)whole & (alignment - 1);
    if (shift) {
        ((header *)(whole + shift))[-1] = (header){.capacity = size, .shift = shift};
    }
    *memory = whole + shift;
    return 0;
}

void *aligned_alloc(size_t alignment, size_t size) {
    void *memory;
    return posix_memalign(&memory, alignment, size) ? refuse() : memory;
}
