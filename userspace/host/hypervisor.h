/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What this machine runs under, and how that is made to give it a PMU. */
#ifndef KSAMPLER_HOST_HYPERVISOR_H
#define KSAMPLER_HOST_HYPERVISOR_H

#include "base/common.h"

struct hypervisor {
	const char *name;
	const char *pmu_remedy;
};

/* NULL on bare metal. */
const struct hypervisor *hypervisor_detect(void);

#endif
