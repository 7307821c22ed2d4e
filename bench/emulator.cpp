// Times the emulator alone on the float32 events in standard input. Prints events a second, and how many passed.
#include <chrono>
#include <cstdio>

#include "trigger.hpp"

int main() {
  constexpr std::size_t width = phaze_trigger::feature_count;
  std::vector<float> values;
  for (float event[width]; std::fread(event, sizeof event, 1, stdin) == 1;) {
    values.insert(values.end(), event, event + width);
  }
  const phaze_trigger::Emulator emulator;
  std::uint64_t decisions = 0;
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t at = 0; at < values.size(); at += width) decisions += emulator.run(&values[at]).decision != 0;
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("[%f, %llu]\n", values.size() / width / time.count(), static_cast<unsigned long long>(decisions));
}
