/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The scripts, styles and markup that go into pictures and pages, embedded from their files. */
#ifndef KSAMPLER_VIEW_ASSETS_H
#define KSAMPLER_VIEW_ASSETS_H

extern const char flamegraph_script[];
extern const char flamegraph_style[];
extern const char page_body[];
extern const char page_script[];
extern const char page_style[];

#endif
