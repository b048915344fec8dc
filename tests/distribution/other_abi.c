// SPDX-License-Identifier: GPL-2.0
/* A module of ksampler's name that builds quickly, and speaks an ABI that no command does. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "uapi/ksampler.h"

static long answer(struct file *file, unsigned int command, unsigned long argument)
{
	struct ksampler_version __user *version = (void __user *)argument;

	return command == KSAMPLER_GET_VERSION ? put_user(0, &version->abi) : -ENOTTY;
}

static const struct file_operations operations = { .owner = THIS_MODULE, .unlocked_ioctl = answer };
static struct miscdevice device = { MISC_DYNAMIC_MINOR, "ksampler", &operations };

module_misc_device(device);
MODULE_LICENSE("GPL v2");
MODULE_DESCRIPTION("A stand-in for another release of ksampler's module");
MODULE_VERSION(KSAMPLER_VERSION);
