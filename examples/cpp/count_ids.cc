#include <cstdint>
#include <iostream>
#include <vector>

#include <tallymark/tallymark.h>

int main() {
  const std::vector<std::int64_t> ids{42, 7, 42, -1, 7, 42};
  const auto result = tallymark::unique(ids, {.counts = true});
  for (std::size_t i = 0; i < result.values.size(); ++i) {
    std::cout << result.values[i] << " x" << result.counts[i] << '\n';
  }
}
