#pragma once

#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace loopwatch {

// Compresses data that comes in pieces. It uses the quickest level: a higher one takes three times
// as long to save a sixth more.
class Gzipper {
 public:
  Gzipper();
  ~Gzipper();
  Gzipper(const Gzipper&) = delete;
  Gzipper& operator=(const Gzipper&) = delete;

  void Add(std::string_view data);
  std::string Finish();  // Once, at the end.

 private:
  void Deflate(std::string_view data, int flush);

  std::unique_ptr<z_stream_s> stream_;
  std::string packed_;
};

std::string Gzip(std::string_view data);

}  // namespace loopwatch
