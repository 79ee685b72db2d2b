#pragma once

#include <sstream>
#include <stdexcept>
#include <string_view>

namespace tallymark {

// Throws std::invalid_argument with the message "<function>: <parts>".
template <class... Parts>
[[noreturn]] void refuse(std::string_view function, const Parts&... parts) {
  std::ostringstream message;
  ((message << function << ": ") << ... << parts);
  throw std::invalid_argument(message.str());
}

}  // namespace tallymark
