// loopwatch-liveness PORT PATH: a Kubernetes liveness probe that fails only when the agent says so.
//
// An httpGet probe also fails when nothing answers, which would let a dead sidecar restart a
// healthy application. This program is static, so it runs in any application image.

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string_view>

namespace {

// /healthz answers 503 only after it has waited 5 s for the agent's loop.
constexpr unsigned kPatienceSeconds = 8;

// The start of the agent's reply; empty when there is none.
std::string_view Fetch(std::uint16_t port, const char* path, std::span<char> buffer) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
      dprintf(fd, "GET %s HTTP/1.0\r\nHost: localhost\r\n\r\n", path) < 0) {
    return {};
  }
  const ssize_t size = recv(fd, buffer.data(), buffer.size(), MSG_WAITALL);
  return {buffer.data(), size < 0 ? 0 : static_cast<std::size_t>(size)};
}

void Pass(int /*signal*/) { _exit(0); }

}  // namespace

int main(int count, char** words) {
  const std::span<char*> arguments(words, static_cast<std::size_t>(count));
  const std::string_view digits = arguments.size() == 3 ? arguments[1] : "";
  std::uint16_t port = 0;
  if (std::from_chars(digits.begin(), digits.end(), port).ptr != digits.end() || port == 0) {
    (void)std::fputs("usage: loopwatch-liveness PORT PATH\n", stderr);
    return 2;
  }

  (void)std::signal(SIGALRM, Pass);
  (void)std::signal(SIGPIPE, Pass);
  alarm(kPatienceSeconds);
  std::array<char, 2048> buffer{};
  const std::string_view reply = Fetch(port, arguments[2], buffer);
  if (!reply.starts_with("HTTP/1.1 503") && !reply.starts_with("HTTP/1.0 503")) return 0;

  // The kubelet shows this in the pod's events.
  constexpr std::string_view kHeaderEnd = "\r\n\r\n";
  if (const std::size_t end = reply.find(kHeaderEnd); end != std::string_view::npos) {
    const std::string_view body = reply.substr(end + kHeaderEnd.size());
    (void)std::fwrite(body.data(), 1, body.size(), stdout);
  }
  return 1;
}
