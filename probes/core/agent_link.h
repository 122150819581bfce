#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "probes/abi/loop_record.h"
#include "probes/abi/registration.h"
#include "probes/core/guest_fd.h"
#include "probes/core/recorder.h"

namespace loopwatch::probe {

inline constexpr std::size_t kMaxRuntimeDirBytes = 1024;  // With the terminator.

struct LoopDescription {
  std::string_view runtime;
  std::string_view source;
  std::string_view process_name;
  std::string_view loop_name;
  std::string_view runtime_dir;  // Empty for the user's default directory.
  std::uint32_t traits = 0;      // Bits of abi::Trait.
  std::uint64_t threshold_ns = 0;
  std::uint64_t startup_begin_ns = 0;
};

// Owns one loop's record and its connection to the agent. No call blocks or changes errno.
class AgentLink {
 public:
  AgentLink() = default;
  AgentLink(const AgentLink&) = delete;
  AgentLink& operator=(const AgentLink&) = delete;

  // Creates the record for the calling thread's loop and tries to register it. Returns false,
  // holding nothing, if there can be no record; a missing agent is not a failure.
  bool Open(const LoopDescription& description);

  // Like Open, but the agent hears nothing until one of the next two is called.
  bool Create(const LoopDescription& description);
  // Lets Maintain register from `due_ns` on. Later calls do nothing.
  void RegisterFrom(std::uint64_t due_ns);
  // Registers on a connected socket, which it takes, and never through the runtime directory.
  bool RegisterOn(int connection);

  // Tells the agent that the loop has ended, while other threads may still write the record.
  void Retire();
  // Retires the loop and frees the record.
  void Close();

  // Registers again, at most once a second, while the agent's heartbeat is stale. Returns true
  // once a second, so that the caller's own upkeep needs no second timer.
  bool Maintain(std::uint64_t now_ns) {
    return now_ns >= next_check_ns_.load(std::memory_order_relaxed) && CheckAgent(now_ns);
  }

  // Whether the loop is to be registered and, when Maintain last looked, was not.
  [[nodiscard]] bool seeks_agent() const { return seeks_agent_.load(std::memory_order_relaxed); }

  // For a thread that sleeps on socket() instead of calling Maintain: connects unless connected.
  // Returns whether there is a connection.
  bool Reconnect();

  // -1 without a connection.
  [[nodiscard]] int socket() const { return socket_.get(); }
  // The record's memfd, or -1 if the host has closed it. Async-signal-safe.
  [[nodiscard]] int memory() const { return memory_.get(); }
  [[nodiscard]] Recorder recorder() const { return Recorder(record_); }

  // Call in the child of a fork. Lets go of the parent's record and connection, and puts a fresh
  // record in start-up at the same address, which the next Maintain registers as the child's own.
  void ResetInChild();

 private:
  enum class Route : std::uint8_t { kNone, kRuntimeDir, kGivenSocket, kRetired };

  [[gnu::cold]] bool CheckAgent(std::uint64_t now_ns);
  bool ShareRecord();
  bool Connect();
  bool SayHello();

  // All is zero at first, so that a table of links takes no room in the binary.
  abi::LoopRecord* record_ = nullptr;
  std::atomic<std::uint64_t> next_check_ns_{0};
  std::atomic<Route> route_{Route::kNone};
  std::atomic<bool> seeks_agent_{false};
  GuestFd memory_;
  GuestFd socket_;
  abi::Hello hello_{};
  std::array<char, kMaxRuntimeDirBytes> runtime_dir_{};
};

}  // namespace loopwatch::probe
