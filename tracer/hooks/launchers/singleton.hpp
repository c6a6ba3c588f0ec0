// Has the jobs that a singleton spawns join its run.
#pragma once

namespace weft::launchers {

// To be called in the daemon that the singleton has started. `key_variable` gets the launch's key.
void follow_singleton(const char* key_variable);

}  // namespace weft::launchers
