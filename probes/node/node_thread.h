#pragma once

#include <uv.h>

#include <cstdint>

#include "probes/core/recorder.h"
#include "probes/node/napi.h"
#include "probes/node/v8_api.h"

namespace loopwatch::nodejs {

// The main thread or a worker, as each part of the probe sees it.
struct NodeThread {
  probe::Recorder recorder;
  napi_env env = nullptr;
  uv_loop_t* loop = nullptr;
  v8_api::Isolate* isolate = nullptr;
  int poll_fd = -1;

  // Interrupts and microtasks cannot be cancelled and may run after teardown, so they carry the
  // poll descriptor instead of a pointer. It stays open for as long as the isolate exists.
  [[nodiscard]] void* token() const { return reinterpret_cast<void*>(std::intptr_t{poll_fd}); }
};

// Creates the handle of a libuv watcher that never keeps its loop alive.
template <typename Handle>
void InitializeHandle(int (*initialize)(uv_loop_t*, Handle*), const NodeThread& thread,
                      Handle& handle, void* owner) {
  initialize(thread.loop, &handle);
  handle.data = owner;
  uv_unref(reinterpret_cast<uv_handle_t*>(&handle));
}

}  // namespace loopwatch::nodejs
