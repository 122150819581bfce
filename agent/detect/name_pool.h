#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace loopwatch::detect {

// Hands out unique labels, always the lowest free one, so that what restarts gets its old label.
class NamePool {
 public:
  // `base`, then `base-2`, `base-3` and so on.
  std::string Take(const std::string& base);
  // `base-1`, `base-2` and so on.
  std::string TakeNumbered(const std::string& base);
  void Release(const std::string& name);

 private:
  std::string TakeFrom(const std::string& base, std::uint32_t lowest);

  struct Suffix {
    std::string base;
    std::uint32_t number = 0;
  };

  std::map<std::string, Suffix> taken_;
  // No lower suffix of this base is free, which keeps ten thousand workers from being quadratic.
  std::map<std::string, std::uint32_t> search_from_;
};

}  // namespace loopwatch::detect
