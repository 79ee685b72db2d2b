// Collects a launch's findings, each once.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "tallymark/ascend_model.h"
#include "tallymark/ascendc/model/engine.h"

namespace tallymark::ascend_model::detail {

// Text or a number. A faulty loop reports millions of times, so messages are joined only once.
class Word {
 public:
  // NOLINTBEGIN(misc-explicit-constructor)
  Word(const char* text) : text_(text) {}
  Word(const std::string& text) : text_(text.c_str()) {}
  Word(std::integral auto number) : number_(static_cast<int64_t>(number)) {}
  // NOLINTEND(misc-explicit-constructor)

  void append_to(std::string& message) const;

 private:
  const char* text_ = nullptr;
  int64_t number_ = 0;
};
using Message = std::initializer_list<Word>;

std::string join(Message message);

// A call by one core.
struct Origin {
  Call call;
  int core = 0;
};

// Unwinds a core's kernel when the launch ends early.
struct LaunchEnded {};

// Reports on behalf of the call that a core is making.
class Reporter {
 public:
  Reporter(Report& report, int core) : origin{{}, core}, report_(report) {}

  void add(Severity severity, Check check, Message message, const Origin* other = nullptr) const;
  void error(Check check, Message message, const Origin* other = nullptr) const {
    add(Severity::kError, check, message, other);
  }
  void warn(Check check, Message message) const { add(Severity::kWarning, check, message); }
  [[noreturn]] void stop(Check check, Message message) const;
  [[noreturn]] void stop() const;

  // Reports a parameter outside its range, and says whether it was inside.
  bool check_range(const char* name, int64_t value, int64_t low, int64_t high) const;

  Reporter at(const Call& call) const {
    Reporter moved = *this;
    moved.origin.call = call;
    return moved;
  }

  Origin origin;

 private:
  Report& report_;
};

}  // namespace tallymark::ascend_model::detail
