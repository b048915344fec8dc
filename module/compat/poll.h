/* SPDX-License-Identifier: GPL-2.0 */
/* poll(), as the newest kernel has it. */
#ifndef KSAMPLER_COMPAT_POLL_H
#define KSAMPLER_COMPAT_POLL_H

#include <linux/poll.h>

#include "probes.h"

#ifdef HAVE_POLL_T
#define POLL_READABLE (EPOLLIN | EPOLLRDNORM)
#else
#define __poll_t      unsigned int
#define POLL_READABLE (POLLIN | POLLRDNORM)
#endif

#endif
