// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>

#include "library/cfi_x86.h"
#include "library/edition.h"
#include "library/recorder_link.h"

/* Its libunwind lies beside it. */
bool edition_begin(void)
{
	char path[PATH_MAX];
	Dl_info self;

	snprintf(path, sizeof(path), "%s", dladdr(edition_begin, &self) ? self.dli_fname : "");
	cfi_load(dirname(path));
	return recorder_link_begin();
}
