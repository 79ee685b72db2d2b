#pragma once

#include <cstdint>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tallymark {

// Throws an Error with the message "<function>: <parts>".
template <class Error = std::invalid_argument, class... Parts>
[[noreturn]] void refuse(std::string_view function, const Parts&... parts) {
  std::ostringstream message;
  ((message << function << ": ") << ... << parts);
  throw Error(message.str());
}

// A shape or an index as Python writes it: "(3,)" or "(2, 3)".
inline std::string tuple_text(std::span<const std::int64_t> numbers) {
  std::string text;
  for (const std::int64_t number : numbers) {
    text.append(text.empty() ? "" : ", ").append(std::to_string(number));
  }
  return std::string("(").append(text).append(numbers.size() == 1 ? ",)" : ")");
}

}  // namespace tallymark
