// Prints an emulator's answers to the floats on standard input, with its built-in map and with map.txt.
// TRIGGER is its namespace, and the command line includes its header.
#include <fstream>
#include <iostream>

int main() {
  TRIGGER::Emulator emulators[2];
  std::ifstream map("map.txt");
  emulators[1].load_map(map);
  for (const auto &emulator : emulators) std::cout << emulator.map_digest() << '\n';
  float values[TRIGGER::feature_count];
  while (std::cin.read(reinterpret_cast<char *>(values), sizeof values)) {
    for (const auto &emulator : emulators) {
      const TRIGGER::Result result = emulator.run(values);
      std::cout << result.hit << ' ' << result.decision << ' ' << result.fingerprint << ' ' << result.saturated << '\n';
    }
  }
}
