// The calls of probe.h that every kind of loop has, and those of a hand-written one.

#include <loopwatch/probe.h>

#include <cerrno>

#include "probes/core/lag_meter.h"
#include "probes/library/registry.h"

namespace probe = loopwatch::probe;
using probe::FromHandle;

int loopwatch_open(const loopwatch_options* options, loopwatch_loop** loop) {
  if (loop == nullptr) return -EINVAL;
  *loop = nullptr;
  return probe::OpenLibraryLoop(options, {}, loop);
}

void loopwatch_end(loopwatch_loop* loop) {
  if (loop != nullptr) probe::EndLibraryLoop(*FromHandle(loop));
}

void loopwatch_close(loopwatch_loop* loop) {
  loopwatch_end(loop);
  if (loop != nullptr) FromHandle(loop)->Release();
}

void loopwatch_wait_begin(loopwatch_loop* handle, int64_t timeout_ns) {
  probe::LibraryLoop* const loop = FromHandle(handle);
  probe::Worker& worker = probe::t_worker;
  // A wait that is retried after a signal may be marked again before it is ended.
  if (loop == nullptr || !probe::WorkFor(*loop) || worker.waiting) return;
  const std::uint64_t now_ns = worker.clock.NowNs();
  if (!loop->BeginWait(now_ns, timeout_ns)) return probe::StopWorking();
  worker.waiting = timeout_ns != 0;
  if (worker.waiting) return;
  probe::KeepUp(*loop, now_ns);
  loop->EndWait(now_ns, worker.tid);
}

void loopwatch_wait_end(loopwatch_loop* handle) {
  probe::LibraryLoop* const loop = FromHandle(handle);
  probe::Worker& worker = probe::t_worker;
  if (!worker.waiting || worker.loop != loop) return;
  worker.waiting = false;
  if (loop->ended()) return probe::StopWorking();
  const std::uint64_t now_ns = worker.clock.NowNs();
  probe::KeepUp(*loop, now_ns);
  loop->EndWait(now_ns, worker.tid);
}

void loopwatch_pause(loopwatch_loop* loop) {
  if (loop != nullptr) FromHandle(loop)->Pause();
}

void loopwatch_drain_begin(loopwatch_loop* loop) {
  if (loop != nullptr) FromHandle(loop)->recorder().BeginDrain();
}

void loopwatch_job_done(loopwatch_loop* loop) {
  if (loop != nullptr) FromHandle(loop)->recorder().CountJob();
}

void loopwatch_drain_end(loopwatch_loop* loop) {
  if (loop != nullptr) FromHandle(loop)->recorder().EndDrain();
}

void loopwatch_expected_begin(loopwatch_loop* loop) {
  if (loop != nullptr) FromHandle(loop)->BeginExpectedBlock();
}

void loopwatch_expected_end(loopwatch_loop* loop) {
  if (loop != nullptr) FromHandle(loop)->EndExpectedBlock();
}

uint64_t loopwatch_recent_lag(const loopwatch_loop* loop) {
  return loop != nullptr ? probe::RecentLagNs(FromHandle(loop)->record(), probe::NowNs()) : 0;
}
