/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of this machine's CPUs share a socket. */
#ifndef KSAMPLER_RECORD_SOCKETS_H
#define KSAMPLER_RECORD_SOCKETS_H

/* Returns, to be freed, the CPUs of each in the order of their numbers: "0-3;4-7". */
char *sockets_describe(void);

#endif
