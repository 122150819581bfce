#include "agent/http/client.h"

#include <netdb.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <string_view>
#include <vector>

#include "agent/base/files.h"
#include "agent/base/text.h"

namespace loopwatch::http {
namespace {

// Longer than the agent waits for its own loop before it answers with an error.
constexpr timeval kLongestSilence{.tv_sec = 8};
constexpr std::size_t kMaxReplyBytes = std::size_t{64} << 20;

UniqueFd ConnectToAgent(const ListenAddress& address) {
  const bool is_wildcard = address.host == "::" || address.host == "0.0.0.0";
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(is_wildcard ? "127.0.0.1" : address.host.c_str(),
                  std::to_string(address.port).c_str(), &hints, &found) != 0) {
    errno = EINVAL;
    return {};
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> peer(found, freeaddrinfo);
  UniqueFd link(socket(peer->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!link) return {};
  for (const int timeout : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    setsockopt(link.get(), SOL_SOCKET, timeout, &kLongestSilence, sizeof(kLongestSilence));
  }
  return connect(link.get(), peer->ai_addr, peer->ai_addrlen) == 0 ? std::move(link) : UniqueFd();
}

}  // namespace

std::optional<Reply> Get(const ListenAddress& address, const std::string& path) {
  // In HTTP/1.0 the body is not chunked, and it ends with the connection.
  const std::string request = "GET " + path + " HTTP/1.0\r\nHost: localhost\r\n\r\n";
  const UniqueFd link = ConnectToAgent(address);
  const bool asked = link && send(link.get(), request.data(), request.size(), MSG_NOSIGNAL) > 0;
  const std::optional<std::string> text =
      asked ? ReadAll(link.get(), kMaxReplyBytes) : std::nullopt;
  if (!text) {
    if (errno == EAGAIN || errno == EINPROGRESS) errno = ETIMEDOUT;
    return std::nullopt;
  }
  constexpr std::string_view kEndOfHeaders = "\r\n\r\n";
  const std::size_t end = text->find(kEndOfHeaders);
  const std::vector<std::string_view> words = Split(std::string_view(*text).substr(0, 16), " ");
  const auto status = words.size() > 1 ? ParseInteger<unsigned>(words[1]) : std::nullopt;
  if (!status || end == std::string::npos) {
    errno = EPROTO;
    return std::nullopt;
  }
  return Reply{.status = *status, .body = text->substr(end + kEndOfHeaders.size())};
}

}  // namespace loopwatch::http
