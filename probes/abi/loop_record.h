// The specification of what a probe and the agent share: one fixed-size record per loop.
//
// The probe creates the record in a memfd, seals it against resizing (so neither side can get
// SIGBUS) and passes it to the agent as registration.h describes. Each field has one writer, named
// on its section. Times are the probe's CLOCK_MONOTONIC in nanoseconds. The agent treats every byte
// as untrusted.
//
// The record grows by appending: a reader accepts any `size` at least as large as its own.
// kVersion changes only when a field moves or changes its meaning.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "probes/abi/duration_buckets.h"

namespace loopwatch::abi {

inline constexpr std::uint64_t kRecordMagic = 0x6365'7270'6f6f'6c00;
inline constexpr std::uint32_t kVersion = 1;
inline constexpr std::uint64_t kNever = ~std::uint64_t{0};

using Word = std::atomic<std::uint64_t>;
using HalfWord = std::atomic<std::uint32_t>;

struct Header {
  std::uint64_t magic;
  std::uint32_t version;
  std::uint32_t size;
  std::uint64_t startup_begin_ns;  // 0 if start-up was not seen.
};

// Written by the watched thread; all that the agent reads of an idle loop.
//
// The loop is owed since `busy_since_ns` while `waiters` is 0, and otherwise since `deadline_ns`
// once that has passed. Each release of `waiters` pairs with the agent's acquire of it, and
// publishes the time stored just before.
struct alignas(64) Pulse {
  HalfWord waiters;         // Not 0 while a thread is inside the loop's poll.
  HalfWord tid;             // The thread that works, in the probe's pid namespace.
  Word busy_since_ns;       // Also names the span in progress.
  Word deadline_ns;         // The poll's timeout plus timer slack, or kNever.
  Word startup_end_ns;      // 0 during start-up.
  Word long_spans_written;  // Released after the entry in `long_spans`.
  Word overlapped_turns;    // Polls that began while another thread waited, so ended no span.
  HalfWord closed;          // 1 once the loop has ended in an orderly way.
  HalfWord missing;         // Bits of Missing.
  Word joined_span_ns;      // A span that was under way before recording began, so is longer.
};

// What the probe would provide but cannot in this process.
enum Missing : std::uint32_t {
  kMissingScriptStacks = 1U << 0,      // JavaScript frames while JavaScript runs.
  kMissingNativeCallStacks = 1U << 1,  // JavaScript frames inside a native call.
  kMissingQueueCounters = 1U << 2,     // The evidence for starvation.
  kMissingCpuSamples = 1U << 3,        // Registers and stack of a running native thread.
  kMissingGcTime = 1U << 4,
  kMissingTurnProof = 1U << 5,  // From outside, a busy loop cannot be told from a stuck one.
};

// Written by the agent.
struct alignas(64) Control {
  Word heartbeat_ns;          // Refreshed at least once a second; 0 until an agent has come.
  Word long_span_ns;          // Spans from this length on go into `long_spans`.
  Word sentinel_interval_ns;  // 0 turns the sentinel off.
  Word long_spans_read;       // Lets a restarted agent count each stall once.
  // To ask for a sample the agent stores the span's start, then releases a new request number.
  // The request is open while that differs from `Sample::request` and the span still lasts.
  Word sample_span_ns;
  Word sample_request;
};

struct Bucket {
  Word count;
  Word sum_ns;
};
using Histogram = std::array<Bucket, kBucketCount>;

struct LongSpan {
  Word start_ns;
  Word end_ns;
  Word expected_ns;  // Time inside blocks that the program marked as expected.
  HalfWord tid;
  std::atomic<std::uint16_t> startup;
  std::atomic<std::uint16_t> overslept;  // Most of it passed inside a poll that was overdue.
};
inline constexpr std::size_t kLongSpanSlots = 64;

// One word per second of the clock, at index `second % kPeakSlots`: the second in the high bits and
// the longest span that ended in it, in microseconds, in the low ones.
inline constexpr std::size_t kPeakSlots = 64;
inline constexpr unsigned kPeakLengthBits = 38;

// Written by the watched thread. `sequence` is odd during an update; spans of the first bucket
// skip it, since a torn read is then off by at most 100 us. Start-up stays out of the histograms.
struct alignas(64) Totals {
  Word sequence;
  Histogram spans;
  // Sums of squared lengths, which tell how spans spread within a bucket. The first is unused.
  std::array<std::atomic<double>, kBucketCount> span_squares_ns2;
  Histogram sentinel_delays;
  Histogram pool_waits;
  std::array<Word, kPeakSlots> peaks;
};

// Written by the watched thread: what it is doing inside a span.
struct alignas(64) Activity {
  Word gc_total_ns;  // Collections that have ended.
  Word gc_since_ns;  // 0 outside a collection.
  Word heap_used_bytes;
  Word heap_limit_bytes;
  Word pool_job_since_ns;  // When the job that measures the thread pool was queued, else 0.
  Word expected_span_ns;   // The span that the next two belong to.
  Word expected_total_ns;
  Word expected_since_ns;  // 0 outside an expected block.
  // A program's own ready queue, for probes with kMarksQueue.
  Word queue_jobs;
  Word queue_drains;
  HalfWord queue_draining;
  // 0 from a probe. From outside: the span in progress is known to have lasted until then.
  Word seen_ns;
  Word woke_late_ns;  // When a poll last returned after its deadline.
};

// A runtime's job queues at one moment. Only differences within one span have a meaning.
struct QueueState {
  std::uint64_t microtasks;  // Microtasks that have finished.
  std::uint64_t ticks;       // Advances when nextTick callbacks finish.
  std::uint64_t callbacks;   // Times that both queues ran empty, so that the loop's work went on.
  std::uint32_t in_microtasks;
  std::uint32_t in_ticks;
};

inline constexpr std::size_t kMaxScriptFrames = 128;
inline constexpr std::size_t kScriptTextBytes = std::size_t{24} * 1024;
inline constexpr std::size_t kRegisterCount = 32;
inline constexpr std::size_t kStackBytes = std::size_t{64} * 1024;

// Text is UTF-8 in `Sample::script_text`, without terminators.
struct ScriptFrame {
  std::uint32_t line;    // From 1; 0 when unknown.
  std::uint32_t column;  // From 1, in UTF-16 units; 0 when unknown.
  std::uint16_t function_offset;
  std::uint16_t function_size;
  std::uint16_t file_offset;
  std::uint16_t file_size;
};

// Written by whichever thread answers a request. `sequence` is odd meanwhile; the agent copies
// between two acquires of it. Each part is optional.
struct alignas(64) Sample {  // NOLINT(*-member-init): a record is fresh, zeroed memory.
  Word sequence;
  Word request;           // The `Control::sample_request` that this answers.
  std::uint64_t span_ns;  // The span that was in progress from before to after the capture.
  std::uint64_t taken_ns;
  std::uint16_t has_queue_state;
  // Such frames are read at every request, and those of running script only at some.
  std::uint16_t in_native_call;
  std::uint32_t script_frame_count;  // Innermost first.
  std::uint32_t script_text_size;
  std::uint32_t stack_size;  // Bytes copied from `stack_address` upwards; 0 without machine state.
  QueueState queue_state;
  std::uint64_t pc;
  std::uint64_t stack_address;
  std::uint64_t known_registers;                        // Bit n: `registers[n]` is valid.
  std::array<std::uint64_t, kRegisterCount> registers;  // By DWARF number.
  std::array<ScriptFrame, kMaxScriptFrames> script_frames;
  std::array<char, kScriptTextBytes> script_text;
  std::array<std::byte, kStackBytes> stack;
};

struct LoopRecord {  // NOLINT(*-member-init)
  Header header;
  Pulse pulse;
  Control control;
  Activity activity;
  Totals totals;
  std::array<LongSpan, kLongSpanSlots> long_spans;  // Entry n is at `n % kLongSpanSlots`.
  Sample sample;                                    // Its pages stay untouched until a stall.
};

static_assert(Word::is_always_lock_free && HalfWord::is_always_lock_free &&
              std::atomic<double>::is_always_lock_free);
static_assert(offsetof(LoopRecord, pulse) == 64 && offsetof(LoopRecord, control) == 128 &&
              offsetof(LoopRecord, activity) == 192 && offsetof(LoopRecord, totals) == 320 &&
              offsetof(LoopRecord, long_spans) == 3008 && offsetof(LoopRecord, sample) == 5056 &&
              sizeof(LoopRecord) == 97600);

}  // namespace loopwatch::abi
