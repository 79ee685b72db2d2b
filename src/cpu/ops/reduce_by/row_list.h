// The rows of a job, listed by group.
#pragma once

#include "cpu/ops/groups/members.h"
#include "cpu/ops/reduce_by/job.h"

namespace tallymark::cpu::reduce_by {

// Dropped rows come last.
using RowList = groups::ShortMembers;

// For fewer than 2^32 ids.
RowList list_rows(const Job& job);

}  // namespace tallymark::cpu::reduce_by
