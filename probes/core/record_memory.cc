#include "probes/core/record_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probes/abi/loop_record.h"
#include "probes/core/raw_file.h"

namespace loopwatch::probe {

bool FileSizeLimitAllowsRecord() {
  rlimit file_size{};
  return getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur >= sizeof(abi::LoopRecord);
}

int CreateRecordMemory() {
  if (!FileSizeLimitAllowsRecord()) return -1;
  const int fd = memfd_create("loopwatch", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (fd < 0) return -1;
  if (ftruncate(fd, sizeof(abi::LoopRecord)) != 0 ||
      fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    CloseRaw(fd);
    return -1;
  }
  return fd;
}

}  // namespace loopwatch::probe
