#include "agent/collect/probe_listener.h"

#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <filesystem>

#include "agent/base/files.h"
#include "probes/abi/registration.h"

namespace loopwatch::collect {
namespace {

UniqueFd OpenRuntimeDir(const std::string& path, bool is_default, std::string& problem) {
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    problem = ErrorText(errno);
    return {};
  }
  UniqueFd directory =
      OpenAt(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | (is_default ? O_NOFOLLOW : 0));
  struct stat status {};
  if (!directory || fstat(directory.get(), &status) != 0) {
    problem = ErrorText(errno);
  } else if (is_default && (status.st_uid != geteuid() || (status.st_mode & 077) != 0)) {
    // Anyone could have made it first.
    problem = "it is not this user's alone; remove it, or name another with --runtime-dir";
  } else if (flock(directory.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    problem = "another agent is using it";
  } else {
    return directory;
  }
  return {};
}

// Through the descriptor, so that the path may be of any length and shows in no list of sockets.
bool BindIn(int directory, int socket) {
  const std::string path = PathOfDescriptor(directory) + '/' + abi::kSocketName;
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(static_cast<char*>(address.sun_path), sizeof(address.sun_path) - 1);
  return bind(socket, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

// Whatever the umask; and by descriptor, in case the name has become a link to another file.
bool OpenToAll(int directory, struct stat& status) {
  const UniqueFd place = OpenAt(directory, abi::kSocketName, O_PATH | O_NOFOLLOW);
  return place && fstat(place.get(), &status) == 0 && S_ISSOCK(status.st_mode) &&
         chmod(PathOfDescriptor(place.get()).c_str(), 0666) == 0;
}

}  // namespace

std::optional<ProbeListener> ProbeListener::Open(const std::string& directory, std::string& error) {
  const bool is_default = directory.empty();
  const std::string path =
      is_default ? abi::kDefaultRuntimeDirPrefix + std::to_string(geteuid()) : directory;
  std::string problem;
  ProbeListener listener;
  listener.socket_path_ = path + '/' + abi::kSocketName;
  listener.directory_ = OpenRuntimeDir(path, is_default, problem);
  if (listener.directory_) {
    const int place = listener.directory_.get();
    // The lock is ours, so what is there was left by an agent that has gone.
    if (unlinkat(place, abi::kSocketName, 0) != 0) unlinkat(place, abi::kSocketName, AT_REMOVEDIR);
    listener.socket_ = UniqueFd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    struct stat status {};
    if (listener.socket_ && BindIn(place, listener.fd()) && listen(listener.fd(), SOMAXCONN) == 0 &&
        OpenToAll(place, status)) {
      listener.device_ = status.st_dev;
      listener.inode_ = status.st_ino;
      return listener;
    }
    problem = "cannot create its socket: " + ErrorText(errno);
  }
  error = "cannot use the runtime directory " + path + ": " + problem;
  return std::nullopt;
}

ProbeListener::~ProbeListener() {
  if (socket_ && IsReachable()) unlinkat(directory_.get(), abi::kSocketName, 0);
}

bool ProbeListener::IsReachable() const {
  struct stat status {};
  return lstat(socket_path_.c_str(), &status) == 0 && status.st_dev == device_ &&
         status.st_ino == inode_;
}

UniqueFd ProbeListener::Accept() const {
  return UniqueFd(accept4(fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

}  // namespace loopwatch::collect
