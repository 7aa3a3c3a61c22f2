#pragma once

// What a compiled kernel and the driver know of each other. A "cubin" is a shared library for the host.
extern "C" {

struct StandinCoordinates {
  unsigned x, y, z;
};

// Exported as standin_entry_NAME for each __global__ function.
struct StandinEntry {
  void (*run)(void** arguments);
  int max_threads;
  int parameter_count;
  unsigned parameter_bytes[16];
};

// Waits for the whole block, and counts the threads whose predicate holds.
int standin_barrier(int predicate);
// Waits for the lanes, and gives all their values. Those of other lanes are garbage.
void standin_exchange(unsigned lanes, unsigned long long value, unsigned long long* values);
}
