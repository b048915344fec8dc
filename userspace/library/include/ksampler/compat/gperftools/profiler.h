/* SPDX-License-Identifier: MIT */
/* For programs that include <gperftools/profiler.h>. */
#include "../../profiler.h"
