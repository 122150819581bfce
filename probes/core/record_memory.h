#pragma once

namespace loopwatch::probe {

// Sizing or writing a file past the process's limit would raise SIGXFSZ in the host.
bool FileSizeLimitAllowsRecord();

// A sealed memfd of the size of a loop record, or -1.
int CreateRecordMemory();

}  // namespace loopwatch::probe
