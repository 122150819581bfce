#pragma once

#include "probes/core/import_hook.h"
#include "probes/core/loaded_object.h"

namespace loopwatch::probe {

inline void* FindPreloadProbe() { return FindFunction("loopwatch_preload_step_aside"); }

// Tells the preload probe, if it is loaded, that the caller watches this process's loops instead.
inline void DismissPreloadProbe() {
  if (void* const step_aside = FindPreloadProbe()) {
    reinterpret_cast<void (*)()>(step_aside)();
  }
}

// Once dismissed, the preload probe only passes calls on, so a hook that calls it may go past it.
inline void BypassPreloadProbe(const ImportHook& hook) {
  const void* const preload = FindPreloadProbe();
  const auto holds_both = [&](const dl_phdr_info& info) {
    return LoadedObject(info).Holds(preload) && LoadedObject(info).Holds(hook.next->load());
  };
  if (preload == nullptr || !FindObject(holds_both)) return;
  if (void* const beyond = FindFunction(hook.symbol, preload)) hook.next->store(beyond);
}

}  // namespace loopwatch::probe
