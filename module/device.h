/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/ksampler: turns system calls into calls on a session. uapi/ksampler.h has the protocol. */
#ifndef KSAMPLER_DEVICE_H
#define KSAMPLER_DEVICE_H

int device_init(void);
void device_deinit(void);

#endif
