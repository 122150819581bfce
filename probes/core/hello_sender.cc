#include "probes/core/hello_sender.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

namespace loopwatch::probe {

bool SendHello(int socket, const abi::Hello& hello, int record_fd, int proc_dir_fd) {
  const std::array<int, 2> fds = {record_fd, proc_dir_fd};
  const std::size_t fds_size = sizeof(int) * (proc_dir_fd < 0 ? 1 : 2);
  abi::Hello payload = hello;
  iovec data{&payload, sizeof(payload)};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(fds))> control{};
  msghdr message{};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = CMSG_SPACE(fds_size);
  cmsghdr* const rights = CMSG_FIRSTHDR(&message);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(fds_size);
  std::memcpy(CMSG_DATA(rights), fds.data(), fds_size);
  return syscall(SYS_sendmsg, socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof(payload);
}

}  // namespace loopwatch::probe
