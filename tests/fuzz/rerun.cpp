// Runs the fuzzer's harness on each file of a folder.
#include "emulator/files/input_file.hpp"
#include "emulator/trace/anomalies.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

// NOLINTNEXTLINE(bugprone-exception-escape): any but a refusal is the failure that this looks for.
int main(int /*argc*/, char** argv) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(argv[1])) {
    fmt::print(stderr, "{}\n", entry.path().string());
    const std::string input = weft::read_text_file(entry.path());
    LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(input.data()), input.size());
    ++count;
  }
  return count > 0 ? 0 : 1;
}
