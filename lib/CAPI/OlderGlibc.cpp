//===- OlderGlibc.cpp - What glibc 2.35 lacks -----------------------------===//
//
// LLVM and libstdc++ take seeds from arc4random, which came with glibc 2.36. It
// alone would keep the self-contained library from loading on Ubuntu 22.04.
//
//===----------------------------------------------------------------------===//

#include <cstdint>
#include <unistd.h>

extern "C" uint32_t arc4random() {
  uint32_t value = 0;
  // The seeds only spread names and hashes, so the process's number will do.
  return getentropy(&value, sizeof(value)) == 0 ? value : getpid();
}
