/* SPDX-License-Identifier: MIT */
/* For programs that include <google/profiler.h>. */
#include "../../profiler.h"
