#include "agent/collect/registration.h"

#include <linux/magic.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <vector>

#include "agent/base/access.h"
#include "agent/base/files.h"
#include "agent/base/text.h"
#include "agent/collect/proc_text.h"

namespace loopwatch::collect {
namespace {

using namespace std::chrono_literals;

// A program's own threshold is held to what the configuration allows.
constexpr Duration kLowestThreshold = 1ms;
constexpr Duration kHighestThreshold = 24h;

template <std::size_t kSize>
std::string TextOf(const std::array<char, kSize>& field) {
  return CleanText({field.data(), strnlen(field.data(), kSize)}, kSize);
}

std::vector<UniqueFd> DescriptorsOf(msghdr& message) {
  std::vector<UniqueFd> descriptors;
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr;
       part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t i = 0; i < (part->cmsg_len - CMSG_LEN(0)) / sizeof(int); ++i) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(part) + i * sizeof(int), sizeof(int));
      descriptors.emplace_back(fd);
    }
  }
  return descriptors;
}

bool IsOn(int fd, long file_system) {
  struct statfs status {};
  return fstatfs(fd, &status) == 0 && status.f_type == file_system;
}

// Only memory that cannot shrink is safe from SIGBUS. Huge pages can run out, so they are not.
MappedRecord MapRecord(int fd) {
  const int seals = fcntl(fd, F_GET_SEALS);
  struct stat status {};
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || !IsOn(fd, TMPFS_MAGIC) ||
      fstat(fd, &status) != 0 || status.st_size < static_cast<off_t>(sizeof(abi::LoopRecord))) {
    errno = EINVAL;
    return nullptr;
  }
  void* const address =
      mmap(nullptr, sizeof(abi::LoopRecord), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  return MappedRecord(address == MAP_FAILED ? nullptr : static_cast<abi::LoopRecord*>(address));
}

uid_t PeerUid(int socket) {
  ucred peer{.uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof(peer);
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.uid;
}

// A peer must not get a more privileged agent to report on another user's process.
std::optional<ProcDir> CheckedProcDir(UniqueFd directory, uid_t peer) {
  if (!IsOn(directory.get(), PROC_SUPER_MAGIC)) return std::nullopt;
  ProcDir process(std::move(directory));
  const bool allowed = peer == 0 || peer == geteuid() || RunsAs(process, peer);
  return allowed ? std::optional(std::move(process)) : std::nullopt;
}

}  // namespace

Duration ClockOffset(const ProcDir& process) {
  const auto offset_in = [](const std::optional<std::string>& text) {
    return ParseMonotonicOffset(text.value_or(""));
  };
  const auto theirs = offset_in(process.Read("timens_offsets"));
  const auto ours = offset_in(ReadFileAt(AT_FDCWD, "/proc/self/timens_offsets", 256));
  return theirs && ours ? *theirs - *ours : Duration::zero();
}

void UnmapRecord::operator()(abi::LoopRecord* record) const { munmap(record, sizeof(*record)); }

LoopIdentity IdentityOf(const abi::Hello& hello) {
  LoopIdentity identity{.pid_namespace = hello.pid_namespace,
                        .pid = hello.pid,
                        .traits = hello.traits,
                        .runtime = TextOf(hello.runtime),
                        .source = TextOf(hello.source),
                        .process_name = TextOf(hello.process_name),
                        .loop_name = TextOf(hello.loop_name)};
  if (identity.process_name.empty()) identity.process_name = "unnamed";
  if (hello.threshold_ns != 0) {
    identity.threshold = Duration(static_cast<Duration::rep>(std::clamp<std::uint64_t>(
        hello.threshold_ns, kLowestThreshold.count(), kHighestThreshold.count())));
  }
  return identity;
}

std::variant<NothingYet, PeerLeft, Refusal, Registration> ReceiveRegistration(int socket) {
  abi::Hello hello{};
  iovec data{&hello, sizeof(hello)};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  const ssize_t size = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return NothingYet{};
  if (size < 0) return PeerLeft{};
  std::vector<UniqueFd> descriptors = DescriptorsOf(message);
  if (size == 0) return PeerLeft{};

  if (hello.magic != abi::kHelloMagic) return Refusal{"it is not a loopwatch probe"};
  if (hello.version != abi::kVersion || size != sizeof(hello)) {
    return Refusal{"its probe writes record version " + std::to_string(hello.version) +
                   " and this agent reads version " + std::to_string(abi::kVersion) +
                   "; take both from one release"};
  }
  if (descriptors.empty()) {
    return Refusal{"its record did not arrive, as when the agent has run out of descriptors"};
  }
  Registration registration{IdentityOf(hello), MapRecord(descriptors[0].get())};
  if (!registration.record) return Refusal{"its record cannot be mapped: " + ErrorText(errno)};
  if (registration.record->header.magic != abi::kRecordMagic) {
    return Refusal{"its memory holds no loop record"};
  }
  registration.identity.uid = PeerUid(socket);
  if (descriptors.size() > 1) {
    registration.process = CheckedProcDir(std::move(descriptors[1]), registration.identity.uid);
  }
  // Attach writes the record with the agent's own clock.
  if (registration.process && registration.identity.source != "attach") {
    registration.clock_offset = ClockOffset(*registration.process);
  }
  return registration;
}

bool HasPeerLeft(int socket) {
  pollfd watch{socket, POLLRDHUP};
  return poll(&watch, 1, 0) > 0;
}

void RingDoorbell(int socket) { send(socket, "!", 1, MSG_DONTWAIT | MSG_NOSIGNAL); }

void ClearDoorbell(int socket) {
  char byte = 0;
  recv(socket, &byte, 1, MSG_DONTWAIT);
}

}  // namespace loopwatch::collect
