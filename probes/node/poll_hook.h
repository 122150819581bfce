#pragma once

namespace loopwatch::nodejs {

// Routes libuv's epoll_pwait calls through the loops of the LoopTable, for the rest of the
// process's life. One thread at a time may call this.
bool InstallPollHook();

// Call once the hook is installed and a loop is sure to be watched.
void TakeOverFromPreloadProbe();

}  // namespace loopwatch::nodejs
