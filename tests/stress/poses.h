/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Places for a process's stack and frame pointers, in memory whose every byte is known from its
 * address. A poser takes up one pose for life, and whoever reads its samples can check them all.
 */
#ifndef STRESS_POSES_H
#define STRESS_POSES_H

#include "common.h"

enum page_kind {
	/* The module may read these. Each word holds its own address plus the pose's stride. */
	ANONYMOUS = 'a',
	HUGE = 'h',
	SWAPPING = 'w', /* in and out all the time */
	RACING = 'r',	/* replaced by a file's page and back all the time */
	/* It may try to read this, and gets a fault. */
	KEY_DENIED = 'k',
	/* It must leave these alone. Those that can be filled hold CANARY. */
	UNMAPPED = '-',
	UNTOUCHED = 'u',
	ZERO_PAGE = 'z',
	GUARD = 'g',
	SHARED_FILE = 'f',
	PRIVATE_FILE = 'p',
	SHARED_MEMORY = 's',
	DEVICE = 'd',
	SECRET = 'x',
};

#define CANARY 0xca

struct pose {
	const char *name;
	const char *layout; /* a page_kind for each page, repeated as needed */
	uint32_t pages;
	uint32_t stride; /* from one frame to the next */
	bool has_top;
	bool is_32bit;
	uint64_t place; /* if not the usual one */
};

#define POSE_COUNT 27
#define POSE_SWAP  0
extern const struct pose poses[POSE_COUNT];

/* A poser's name, and its registers once it holds still. All else that it has lies lower. */
#define POSER_NAME "poser"
#define POSER_TAG  0x504f5300	      /* plus the pose's number, in rdx */
#define POSER_MARK 0x4d41524b4d415200 /* plus the register's number, in r8 to r15 but r11 */
#define POSER_NAP  0x5f000000	      /* the address of a timespec, in rbx and rdi */
/* Its status if this kernel lacks what the pose needs. */
#define POSER_CANNOT 77

uint64_t pose_base(const struct pose *pose);
uint64_t pose_sp(const struct pose *pose);
/* The frame pointer alternates between this and this ^ PAGE. Most walks soon meet a frame that
 * spans two pages. */
uint64_t pose_bp(const struct pose *pose);
enum page_kind pose_page(const struct pose *pose, uint64_t address);

static inline uint32_t pose_word_bytes(const struct pose *pose)
{
	return pose->is_32bit ? 4 : 8;
}

static inline bool holds_pattern(enum page_kind kind)
{
	return kind == ANONYMOUS || kind == HUGE || kind == SWAPPING || kind == RACING;
}

#endif
