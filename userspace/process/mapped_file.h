/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens the very file that a process had mapped, and never another that has taken its path. */
#ifndef KSAMPLER_PROCESS_MAPPED_FILE_H
#define KSAMPLER_PROCESS_MAPPED_FILE_H

#include <sys/stat.h>

#include "process/address_space.h"

/* Returns a descriptor of a regular file and fills in status; or returns -1. */
int mapped_file_open(uint32_t tid, const struct mapping *mapping, struct stat *status);

#endif
