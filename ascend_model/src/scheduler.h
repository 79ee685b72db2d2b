// Runs the cores of a launch one at a time, in a fixed order.
#pragma once

#include <functional>

#include "findings.h"

namespace tallymark::ascend_model::detail {

class Scheduler {
 public:
  // Gives the other cores their turns, until `ready`. If no core can go on, reports that this one
  // waits for `what`, and ends the launch.
  virtual void wait(const Reporter& reporter, const std::function<bool()>& ready, Message what) = 0;

 protected:
  ~Scheduler() = default;
};

}  // namespace tallymark::ascend_model::detail
