#pragma once

#include "probes/abi/registration.h"

namespace loopwatch::probe {

// Sends `hello` with the record and, unless it is -1, the /proc directory of the loop's process.
bool SendHello(int socket, const abi::Hello& hello, int record_fd, int proc_dir_fd);

}  // namespace loopwatch::probe
