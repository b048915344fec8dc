/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The script and styles that go into pictures, embedded from the files beside this one. */
#ifndef KSAMPLER_VIEW_ASSETS_H
#define KSAMPLER_VIEW_ASSETS_H

extern const char flamegraph_script[];
extern const char flamegraph_style[];

#endif
