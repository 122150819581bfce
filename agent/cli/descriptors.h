#pragma once

#include <vector>

namespace loopwatch::cli {

// HoldStandardDescriptors, for the life of the process.
void FillStandardDescriptors();

// What this process was started with, apart from stderr: the descriptors that are the command's.
std::vector<int> InheritedDescriptors();

// Lets go of them, so that the other end of a pipe sees when the command closes its copy.
void ReleaseDescriptors(const std::vector<int>& descriptors);

}  // namespace loopwatch::cli
