// Runs DrivingSDK's Unique kernel on the model, as a test by a kernel that was written elsewhere.
#include <chrono>
#include <iostream>
#include <limits>
#include <numeric>
#include <random>
#include <string>

#include "kernel_operator.h"
#include "reference_unique_entry.h"
#include "tallymark/ascend_model.h"

namespace {

namespace model = tallymark::ascend_model;

constexpr uint32_t kTile = ReferenceTiling::kTile;

template <typename T>
struct Outcome {
  model::Report report;
  std::vector<T> values;
  bool correct;
  double seconds;
};

template <typename T>
Outcome<T> run(std::vector<T> input, int cores, bool documented_workspace = false) {
  const ReferenceTiling tiling(static_cast<uint32_t>(input.size()), cores);
  const auto start = std::chrono::steady_clock::now();
  model::Device device;
  uint8_t* x = device.upload(input, "input");
  uint8_t* y = device.allocate(input.size() * sizeof(T), "output");
  uint8_t* count = device.allocate(sizeof(int32_t), "count");
  uint8_t* workspace =
      device.allocate(tiling.workspace_bytes(documented_workspace ? 1 : 4), "workspace");
  Outcome<T> outcome{};
  outcome.report =
      device.launch(tiling.cores, [&] { reference_unique<T>(x, y, count, workspace, tiling); });
  outcome.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (outcome.report.completed) {
    outcome.values = device.download<T>(
        y, std::min<size_t>(device.download<uint32_t>(count, 1)[0], input.size()));
  }
  std::sort(input.begin(), input.end());
  input.erase(std::unique(input.begin(), input.end()), input.end());
  outcome.correct = outcome.values == input;
  return outcome;
}

template <typename T>
std::vector<T> random_integers(size_t count, int32_t limit) {
  std::mt19937 random(1);
  std::uniform_int_distribution<int32_t> distribution(-limit, limit);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(distribution(random));
  return values;
}

// Prints the findings and the estimate, on random integers that the kernel can hold exactly.
template <typename T>
bool estimate(size_t count, int cores, int32_t limit) {
  const Outcome<T> outcome = run(random_integers<T>(count, limit), cores);
  std::cout << outcome.report.text() << outcome.report.cost.text()
            << "Distinct values: " << outcome.values.size()
            << (outcome.correct ? ", correct" : ", WRONG") << "\nThe model ran for "
            << outcome.seconds << " s\n";
  return outcome.correct;
}

// The kernel's only error on these should be the hazard of its float output.
template <typename T>
bool sweep(const char* type, std::initializer_list<uint32_t> lengths) {
  bool passed = true;
  for (const int cores : {1, 2, 8, 48}) {
    for (const uint32_t length : lengths) {
      if (cores == 1 && length > kTile) continue;
      const Outcome<T> outcome = run(random_integers<T>(length, 250), cores);
      if (outcome.correct && outcome.report.ok() != std::is_same_v<T, float>) continue;
      passed = false;
      std::cout << type << ", " << length << " elements, " << cores
                << " cores: " << (outcome.correct ? "correct\n" : "WRONG\n")
                << outcome.report.text();
    }
  }
  std::cout << (passed ? "correct: " : "FAILED: ") << "small integers as " << type
            << " on 1, 2, 8 and 48 cores\n";
  return passed;
}

template <typename T>
bool show(const char* fault, bool seen, const Outcome<T>& outcome) {
  std::cout << (seen ? "\nseen: " : "\nNOT SEEN: ") << fault << "\n"
            << outcome.values.size() << " values:";
  for (size_t i = 0; i < std::min<size_t>(outcome.values.size(), 4); ++i)
    std::cout << ' ' << std::to_string(outcome.values[i]);
  std::cout << '\n' << outcome.report.text();
  return seen;
}

bool check() {
  const std::initializer_list<uint32_t> few = {2, 1000, kTile, 9 * kTile + 5};
  bool passed = sweep<int32_t>(
      "int32", {2, 1000, kTile, kTile + 1, 9 * kTile + 5, 48 * kTile, 300 * kTile - 3});
  passed &= sweep<int16_t>("int16", few);
  passed &= sweep<int64_t>("int64", few);
  passed &= sweep<half>("float16", few);
  passed &= sweep<bfloat16_t>("bfloat16", few);
  passed &= sweep<float>("float32", few);

  const auto large = run<int32_t>({1, 16777217}, 1);
  passed &= show("int32 16777217 comes back changed", !large.correct, large);
  const auto infinite = run<float>({1, std::numeric_limits<float>::infinity()}, 1);
  passed &= show("float [1, inf] loses the infinity", !infinite.correct, infinite);
  const auto tiles = run(random_integers<int32_t>(size_t{2} * kTile, 50), 1);
  passed &= show("one core never merges two tiles (of 101 distinct values)", !tiles.correct, tiles);
  const auto floats = run<float>({3, 1, 2, 1}, 1);
  passed &= show("float output is copied out with no barrier",
                 floats.report.has(model::Check::kHazard), floats);
  const auto eight = run(random_integers<int32_t>(size_t{8} * kTile, 50), 8, true);
  const auto nine = run(random_integers<int32_t>(size_t{9} * kTile, 50), 9, true);
  passed &= show("the documented workspace suffices for 8 cores, but not for 9",
                 eight.report.ok() && nine.report.has(model::Check::kBounds), nine);
  return passed;
}

bool estimate(const std::string& type, const std::string& elements, const std::string& core_count) {
  const int count = std::stoi(elements);
  const int cores = std::stoi(core_count);
  if (count < 2 || cores < 1 || cores > model::kMaxCores)
    throw std::invalid_argument("it takes at least 2 elements, and 1 to 48 cores");
  const auto length = static_cast<size_t>(count);
  if (type == "bfloat16") return estimate<bfloat16_t>(length, cores, 256);
  if (type == "float16") return estimate<half>(length, cores, 2048);
  if (type == "float32") return estimate<float>(length, cores, 1 << 24);
  if (type == "int16") return estimate<int16_t>(length, cores, INT16_MAX);
  if (type == "int32") return estimate<int32_t>(length, cores, 1 << 24);
  if (type == "int64") return estimate<int64_t>(length, cores, 1 << 24);
  throw std::invalid_argument("the types are bfloat16, float16, float32, int16, int32 and int64");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 1) return check() ? 0 : 1;
  if (argc == 4) return estimate(argv[1], argv[2], argv[3]) ? 0 : 1;
  throw std::invalid_argument("expected no arguments, or three");
} catch (const std::exception& error) {
  std::cerr << error.what() << "\nusage: reference_unique [TYPE ELEMENTS CORES]\n";
  return 2;
}
