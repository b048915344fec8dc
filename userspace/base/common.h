/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The standard types, and the few macros that every file may use. */
#ifndef KSAMPLER_BASE_COMMON_H
#define KSAMPLER_BASE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(array)		 (sizeof(array) / sizeof((array)[0]))
#define CLEANUP(function)	 __attribute__((cleanup(function)))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define MUST_USE		 __attribute__((warn_unused_result))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

#endif
