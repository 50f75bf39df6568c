// Anonymous mappings from the heap. The board has no MMU, so guard pages do not fault here.
#ifndef CONFIGS_MICRO_BOARD_INCLUDE_SYS_MMAN_H_
#define CONFIGS_MICRO_BOARD_INCLUDE_SYS_MMAN_H_

#include <malloc.h>

#define MAP_FAILED nullptr
enum { PROT_NONE, PROT_READ, PROT_WRITE };
enum { MAP_PRIVATE = 1, MAP_ANONYMOUS };

inline void* mmap(void*, size_t bytes, int, int, int, long) { return memalign(64, bytes); }
inline int mprotect(void*, size_t, int) { return 0; }
inline int munmap(void* address, size_t) { return free(address), 0; }

#endif  // CONFIGS_MICRO_BOARD_INCLUDE_SYS_MMAN_H_
