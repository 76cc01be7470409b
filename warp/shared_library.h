#pragma once

#include <dlfcn.h>

#include <string>

#include "warp/error.h"

namespace undistort {

// A library that the program runs without. Once loaded it stays, as NVIDIA's libraries expect.
class SharedLibrary {
 public:
  // Both throw Error.
  explicit SharedLibrary(const char* name) : handle_(found(dlopen(name, RTLD_LAZY))) {}
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(found(dlsym(handle_, name)));
  }

 private:
  static void* found(void* result) {
    if (result == nullptr) throw Error(dlerror());  // NOLINT(concurrency-mt-unsafe): glibc's is for each thread.
    return result;
  }

  void* handle_;
};

}  // namespace undistort
