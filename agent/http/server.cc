#include "agent/http/server.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <exception>
#include <list>
#include <set>
#include <string_view>
#include <thread>
#include <utility>

#include "agent/base/files.h"
#include "agent/base/threads.h"
#include "agent/http/render_pool.h"
#include "agent/http/request_rules.h"
#include "agent/http/response.h"

namespace loopwatch::http {
namespace {

// Past either limit, the client that has waited longest is dropped. Refusing new clients instead
// would let silent ones lock out health checks.
constexpr std::size_t kMaxClients = 256;
constexpr std::size_t kMaxUnsentBytes = std::size_t{128} << 20;
// Dropped clients keep their slots until the library has seen their sockets end.
constexpr unsigned kConnectionSlots = kMaxClients + 64;
constexpr std::size_t kRequestBytes = 32768;
constexpr unsigned kSilenceSeconds = 120;
constexpr auto kPauseWithoutDescriptors = std::chrono::milliseconds(50);

struct Client {
  int socket = -1;
  bool dropped = false;
  bool in_request = false;
  // While this is set the connection is suspended, and `response` belongs to the render pool.
  bool rendering = false;
  std::shared_ptr<const Response> response;

  void Drop() {
    dropped = true;
    shutdown(socket, SHUT_RDWR);
  }
};

std::string_view HeaderOf(MHD_Connection* connection, const char* name) {
  const char* const value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
  return value == nullptr ? "" : value;
}

std::map<std::string, std::string> QueryOf(MHD_Connection* connection) {
  std::vector<std::pair<const char*, const char*>> pairs;
  // Reserved first, so that nothing throws through the library.
  pairs.reserve(static_cast<std::size_t>(
      MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, nullptr, nullptr)));
  const auto add = [](void* into, MHD_ValueKind, const char* key, const char* value) {
    static_cast<decltype(pairs)*>(into)->emplace_back(key, value == nullptr ? "" : value);
    return MHD_YES;
  };
  MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add, &pairs);
  return {pairs.begin(), pairs.end()};
}

bool IsLocalClient(MHD_Connection* connection) {
  const auto* const info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
  return IsLocalPeer(*info->client_addr) && IsLocalHost(HeaderOf(connection, "Host"));
}

Client* ClientOf(MHD_Connection* connection) {
  const auto* const info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT);
  return static_cast<Client*>(info->socket_context);
}

MHD_Result SendResponse(MHD_Connection* connection, const Response& response) {
  return MHD_queue_response(connection, response.status(), response.get());
}

MHD_Result Refuse(MHD_Connection* connection, unsigned status, const std::string& reason) {
  return SendResponse(connection, Response(TextReply(status, reason)));
}

}  // namespace

// Apart from `remote_stacks_` and the pool, its state belongs to the library's one thread.
class Server::Daemon {
 public:
  explicit Daemon(std::vector<Route> routes) : routes_(std::move(routes)) {}
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() {
    // The library aborts if it is stopped while a connection is suspended.
    pool_.Finish();
    if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
  }

  // Failure leaves errno set.
  bool Listen(const ListenAddress& address) {
    sockaddr_in ipv4{.sin_family = AF_INET, .sin_port = htons(address.port)};
    sockaddr_in6 ipv6{.sin6_family = AF_INET6, .sin6_port = htons(address.port)};
    if (inet_pton(AF_INET, address.host.c_str(), &ipv4.sin_addr) == 1) return Bind(&ipv4, 0);
    errno = EINVAL;
    if (inet_pton(AF_INET6, address.host.c_str(), &ipv6.sin6_addr) != 1) return false;
    if (Bind(&ipv6, MHD_USE_DUAL_STACK)) return true;
    // "::" means every address, also on a kernel without IPv6.
    return errno == EAFNOSUPPORT && address.host == "::" && Bind(&ipv4, 0);
  }

  void AllowRemoteStacks(bool allow) { remote_stacks_ = allow; }

  [[nodiscard]] std::uint16_t port() const {
    return MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port;
  }

 private:
  // The library sets SO_REUSEADDR itself; its option of that name would add SO_REUSEPORT.
  bool Bind(const void* address, unsigned family_flags) {
    constexpr unsigned kFlags =
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG;
    const BlockedSignals blocked;
    daemon_ = MHD_start_daemon(kFlags | family_flags, 0, nullptr, nullptr, OnRequest, this,  //
                               MHD_OPTION_EXTERNAL_LOGGER, OnComplaint, this,                //
                               MHD_OPTION_SOCK_ADDR, address,                                //
                               MHD_OPTION_CONNECTION_LIMIT, kConnectionSlots,                //
                               MHD_OPTION_CONNECTION_MEMORY_LIMIT, kRequestBytes,            //
                               MHD_OPTION_CONNECTION_TIMEOUT, kSilenceSeconds,               //
                               MHD_OPTION_NOTIFY_CONNECTION, OnConnection, this,             //
                               MHD_OPTION_NOTIFY_COMPLETED, OnCompleted, this,               //
                               MHD_OPTION_END);
    return daemon_ != nullptr;
  }

  // Out of descriptors, the library waits for one of its clients to leave. With no client it would
  // try again at once, and burn a core. Its log is the only hook in that loop.
  static void OnComplaint(void* self, const char* /*format*/, va_list /*values*/) {
    if ((errno == EMFILE || errno == ENFILE) && static_cast<Daemon*>(self)->clients_.empty()) {
      std::this_thread::sleep_for(kPauseWithoutDescriptors);
    }
  }

  static void OnConnection(void* self, MHD_Connection* connection, void** client,
                           MHD_ConnectionNotificationCode change) try {
    Daemon& daemon = *static_cast<Daemon*>(self);
    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
      daemon.clients_.remove_if([&](const Client& other) { return &other == *client; });
      return;
    }
    daemon.MakeRoomForClient();
    const auto* const info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    *client = &daemon.clients_.emplace_front(Client{.socket = info->connect_fd});
  } catch (const std::exception&) {
    *client = nullptr;
  }

  static void OnCompleted(void* /*self*/, MHD_Connection* connection, void** /*request*/,
                          MHD_RequestTerminationCode /*why*/) {
    if (Client* const client = ClientOf(connection)) {
      *client = {.socket = client->socket, .dropped = client->dropped};
    }
  }

  // Called when the headers have come, again when the request is whole, and after a suspension.
  static MHD_Result OnRequest(void* self, MHD_Connection* connection, const char* path,
                              const char* method, const char* /*version*/, const char* /*body*/,
                              std::size_t* body_size, void** request) try {
    Daemon& daemon = *static_cast<Daemon*>(self);
    Client* const client = ClientOf(connection);
    if (client == nullptr || *body_size != 0) return MHD_NO;
    if (client->rendering) return daemon.SendRendered(connection, *client);
    if (client->in_request) return daemon.Dispatch(connection, *client, path);

    if (method != std::string_view("GET") && method != std::string_view("HEAD")) {
      return Refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET and HEAD are supported.");
    }
    *request = client;
    client->in_request = true;
    return MHD_YES;  // Answering this early would end keep-alive.
  } catch (const std::exception&) {
    return MHD_NO;
  }

  MHD_Result Dispatch(MHD_Connection* connection, Client& client, std::string_view path) {
    const Route* const route = FindRoute(path);
    if (route == nullptr) return Refuse(connection, MHD_HTTP_NOT_FOUND, "No such route.");
    if (route->shows_code && !remote_stacks_ && !IsLocalClient(connection)) {
      return Refuse(connection, MHD_HTTP_FORBIDDEN,
                    "This route shows code, so it answers only local clients that ask for "
                    "localhost. Use `kubectl port-forward` or an SSH tunnel, or set "
                    "`remote_stacks: true`.");
    }
    const bool accepted = pool_.Submit(
        *route,
        {std::string(path.substr(route->path.size())), QueryOf(connection),
         AcceptsGzip(HeaderOf(connection, "Accept-Encoding"))},
        [&] {
          client.rendering = true;
          MHD_suspend_connection(connection);
        },
        [connection, &client](std::shared_ptr<const Response> response) {
          client.response = std::move(response);
          MHD_resume_connection(connection);
        });
    return accepted ? MHD_YES : MHD_NO;
  }

  MHD_Result SendRendered(MHD_Connection* connection, Client& client) {
    client.rendering = false;
    if (!client.response) {
      return Refuse(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "The reply could not be made.");
    }
    const auto place = std::ranges::find(clients_, client.socket, &Client::socket);
    clients_.splice(clients_.begin(), clients_, place);
    LimitUnsentBytes();
    return SendResponse(connection, *client.response);
  }

  // An exact route wins over a prefix, and a longer prefix over a shorter one.
  [[nodiscard]] const Route* FindRoute(std::string_view path) const {
    const Route* best = nullptr;
    for (const Route& route : routes_) {
      if (!route.is_prefix && path == route.path) return &route;
      const bool is_longer = best == nullptr || route.path.size() > best->path.size();
      if (route.is_prefix && is_longer && path.starts_with(route.path)) best = &route;
    }
    return best;
  }

  void MakeRoomForClient() {
    std::size_t count = 0;
    Client* oldest = nullptr;
    for (Client& client : clients_) {
      if (client.dropped) continue;
      ++count;
      if (!client.rendering) oldest = &client;
    }
    if (count >= kMaxClients && oldest != nullptr) oldest->Drop();
  }

  void LimitUnsentBytes() {
    std::set<const Response*> kept;
    std::size_t bytes = 0;
    for (Client& client : clients_) {
      if (client.dropped || client.rendering || !client.response) continue;
      if (kept.contains(client.response.get())) continue;
      if (!kept.empty() && bytes + client.response->size() > kMaxUnsentBytes) {
        client.Drop();
      } else {
        kept.insert(client.response.get());
        bytes += client.response->size();
      }
    }
  }

  const std::vector<Route> routes_;
  std::atomic<bool> remote_stacks_ = false;
  std::list<Client> clients_;  // The one most recently connected or answered comes first.
  RenderPool pool_;
  MHD_Daemon* daemon_ = nullptr;
};

std::unique_ptr<Server> Server::Start(const ListenAddress& address, std::vector<Route> routes,
                                      std::string& error) {
  auto daemon = std::make_unique<Daemon>(std::move(routes));
  if (!daemon->Listen(address)) {
    const int cause = errno;
    error = "cannot listen on " + ListenAddressText(address) + ": " + ErrorText(cause);
    return nullptr;
  }
  return std::unique_ptr<Server>(new Server(std::move(daemon)));
}

Server::Server(std::unique_ptr<Daemon> daemon) : daemon_(std::move(daemon)) {}

Server::~Server() = default;

void Server::AllowRemoteStacks(bool allow) { daemon_->AllowRemoteStacks(allow); }

std::uint16_t Server::port() const { return daemon_->port(); }

}  // namespace loopwatch::http
