#include "agent/base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <new>
#include <utility>

namespace loopwatch {

Gzipper::Gzipper() : stream_(std::make_unique<z_stream>()) {
  constexpr int kGzipWrapper = 16;
  constexpr int kMemoryLevel = 8;
  if (deflateInit2(stream_.get(), Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + kGzipWrapper, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

Gzipper::~Gzipper() { deflateEnd(stream_.get()); }

void Gzipper::Add(std::string_view data) { Deflate(data, Z_NO_FLUSH); }

std::string Gzipper::Finish() {
  Deflate("", Z_FINISH);
  return std::move(packed_);
}

void Gzipper::Deflate(std::string_view data, int flush) {
  stream_->next_in = reinterpret_cast<const Bytef*>(data.data());
  stream_->avail_in = static_cast<uInt>(data.size());
  std::array<char, 16384> piece{};
  // zlib has more to give for as long as it fills all the room that it gets.
  do {
    stream_->next_out = reinterpret_cast<Bytef*>(piece.data());
    stream_->avail_out = piece.size();
    deflate(stream_.get(), flush);
    packed_.append(piece.data(), piece.size() - stream_->avail_out);
  } while (stream_->avail_out == 0);
}

std::string Gzip(std::string_view data) {
  Gzipper gzipper;
  gzipper.Add(data);
  return gzipper.Finish();
}

}  // namespace loopwatch
