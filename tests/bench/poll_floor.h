// The reads that the floors of a turn make.
#pragma once

#include <ctime>

inline void ReadClock() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
}

inline void ReadCounter() {
#if defined(__x86_64__)
  __builtin_ia32_rdtsc();
#else
  ReadClock();
#endif
}
