/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether ksampler's module is loaded or installed, and loading it. */
#ifndef KSAMPLER_HOST_MODPROBE_H
#define KSAMPLER_HOST_MODPROBE_H

#include "base/error.h"

#define MODULE_RELOAD_COMMAND "sudo rmmod ksampler && sudo modprobe ksampler"

bool module_is_loaded(void);

/* For the running kernel. */
bool module_is_installed(void);

/* Whether modprobe's settings, such as "blacklist ksampler", keep us from loading it. */
bool module_is_blacklisted(void);

/* Loads the installed module if the user, the namespace and modprobe's settings allow it. */
MUST_USE struct error *module_load(void);

/* By this process, which has changed the host and should say so. */
bool module_was_loaded_by_us(void);

#endif
