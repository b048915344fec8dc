/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints by name. The compiler cannot check a probe's signature: read the kernel's. */
#ifndef KSAMPLER_COMPAT_TRACEPOINT_H
#define KSAMPLER_COMPAT_TRACEPOINT_H

/* One probe may be attached many times, with different data. */
int tracepoint_attach(const char *name, void *probe, void *data);

/* When it returns, the probe is running on no CPU with this data. */
void tracepoint_detach(const char *name, void *probe, void *data);

#endif
