#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/model/settings.h"

namespace loopwatch::http {

struct Request {
  std::string rest;  // What follows the route's path, for a prefix route.
  std::map<std::string, std::string> query;
  bool accepts_gzip = false;

  friend bool operator==(const Request&, const Request&) = default;
};

struct Reply {
  unsigned status = 200;
  std::string content_type;
  std::string body;
  // The server compresses text itself. A handler does so only to avoid holding a large body whole.
  bool is_gzipped = false;
};

struct Route {
  std::string path;
  bool is_prefix = false;
  // Such a route answers only loopback clients with a local Host header, unless allowed otherwise.
  bool shows_code = true;
  // Runs on a thread of the server: one call at a time, but beside other routes' handlers.
  std::function<Reply(const Request&)> handler;
};

// Answers GET and HEAD on threads of its own.
class Server {
 public:
  // Returns null and says why in `error`.
  static std::unique_ptr<Server> Start(const ListenAddress& address, std::vector<Route> routes,
                                       std::string& error);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  void AllowRemoteStacks(bool allow);
  [[nodiscard]] std::uint16_t port() const;

 private:
  class Daemon;
  explicit Server(std::unique_ptr<Daemon> daemon);

  std::unique_ptr<Daemon> daemon_;
};

}  // namespace loopwatch::http
