#pragma once

#include "probes/core/import_hook.h"
#include "probes/core/loaded_object.h"

namespace loopwatch::probe {

// Tells the preload probe that the caller watches this process's loops instead. Returns an address
// in it, or null if it is not loaded.
inline const void* DismissPreloadProbe() {
  void* const step_aside = FindFunction("loopwatch_preload_step_aside");
  if (step_aside != nullptr) reinterpret_cast<void (*)()>(step_aside)();
  return step_aside;
}

// Once dismissed, the preload probe only passes calls on, so a hook that calls it may go past it.
inline void BypassPreloadProbe(const void* preload, const ImportHook& hook) {
  const auto holds_both = [&](const dl_phdr_info& info) {
    return LoadedObject(info).Holds(preload) && LoadedObject(info).Holds(hook.next->load());
  };
  if (!FindObject(holds_both)) return;
  if (void* const beyond = FindFunction(hook.symbol, preload)) hook.next->store(beyond);
}

}  // namespace loopwatch::probe
