// SPDX-License-Identifier: GPL-2.0-or-later
#include "view/assets.h"

#define EMBED(name, path)                                                           \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name \
		":\n.incbin \"" path "\"\n.byte 0\n.popsection")

EMBED(flamegraph_script, "userspace/view/flamegraph.js");
EMBED(flamegraph_style, "userspace/view/flamegraph.css");
