// Preloaded, it keeps C++ objects in a mapped file, where attach does not look for V8's queues.
#define _GNU_SOURCE
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kHeapBytes = 1 << 30, kAlignment = 16 };

// The first call comes before there are threads.
void* Allocate(size_t size) __asm__("_Znwm");
void* Allocate(size_t size) {
  static char* heap;
  static atomic_size_t used;
  if (heap == NULL) {
    const int file = memfd_create("heap", MFD_CLOEXEC);
    if (ftruncate(file, kHeapBytes) != 0) _exit(1);
    heap = mmap(NULL, kHeapBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
  }
  return heap + atomic_fetch_add(&used, (size / kAlignment + 1) * kAlignment);
}

void Release(void* object) __asm__("_ZdlPv");
void Release(void* object) { (void)object; }
