#include "agent/http/response.h"

#include <microhttpd.h>

#include <memory>
#include <tuple>
#include <utility>

#include "agent/base/gzip.h"

namespace loopwatch::http {
namespace {

constexpr std::size_t kSmallestCompressedBody = 4096;
constexpr const char* kContentPolicy =
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

bool IsText(const std::string& content_type) {
  return content_type.starts_with("text/") || content_type.starts_with("application/json");
}

}  // namespace

Response::Response(Reply reply, bool may_compress) : status_(reply.status) {
  const bool compress = may_compress && !reply.is_gzipped &&
                        reply.body.size() >= kSmallestCompressedBody && IsText(reply.content_type);
  auto body = std::make_unique<std::string>(compress ? Gzip(reply.body) : std::move(reply.body));
  size_ = body->size();
  response_ = MHD_create_response_from_buffer_with_free_callback_cls(
      size_, body->data(), [](void* owned) { delete static_cast<std::string*>(owned); },
      body.get());
  if (response_ == nullptr) return;
  std::ignore = body.release();

  MHD_add_response_header(response_, "Content-Type", reply.content_type.c_str());
  MHD_add_response_header(response_, "X-Content-Type-Options", "nosniff");
  MHD_add_response_header(response_, "Cache-Control", "no-store");
  MHD_add_response_header(response_, "Content-Security-Policy", kContentPolicy);
  if (compress || reply.is_gzipped) MHD_add_response_header(response_, "Content-Encoding", "gzip");
  if (status_ == MHD_HTTP_METHOD_NOT_ALLOWED) {
    MHD_add_response_header(response_, "Allow", "GET, HEAD");
  }
}

Response::~Response() { MHD_destroy_response(response_); }

Reply TextReply(unsigned status, const std::string& sentence) {
  return {status, "text/plain; charset=utf-8", sentence + '\n'};
}

}  // namespace loopwatch::http
