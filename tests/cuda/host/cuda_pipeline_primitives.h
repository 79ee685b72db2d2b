// Copies to shared memory, which arrive only when their thread waits for them.
#pragma once

#include <cstddef>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's.
void __pipeline_memcpy_async(void* to, const void* from, std::size_t bytes);
void __pipeline_commit();
void __pipeline_wait_prior(std::size_t batches_left);
// NOLINTEND(bugprone-reserved-identifier)
