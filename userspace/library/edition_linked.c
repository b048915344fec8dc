// SPDX-License-Identifier: MIT
#include "library/cfi_x86.h"
#include "library/edition.h"

bool edition_begin(void)
{
	cfi_load(NULL);
	return false;
}
