#pragma once

// Marks the symbols of the shared library; everything else is hidden.
#define TALLYMARK_EXPORT __attribute__((visibility("default")))
