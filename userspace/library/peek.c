// SPDX-License-Identifier: MIT
#include "library/peek.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/uio.h>

#define USER_END (UINT64_C(1) << 56)

static bool copying_is_forbidden;

/* The kernel reads the word, and then wakes and moves no waiters. Every sandbox allows futex. */
static bool is_readable(uint64_t address)
{
	uint64_t page = address - address % PAGE_BYTES;

	return address < USER_END &&
	       (!syscall(SYS_futex, page, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, page, 0) ||
		errno == EAGAIN);
}

bool peek_bytes(uint64_t address, void *to, size_t count)
{
	struct iovec local = { to, count }, remote = { (void *)address, count };

	if (!load(&copying_is_forbidden)) {
		/* By thread, since a main thread that has exited has no memory. */
		long copied = syscall(SYS_process_vm_readv, own_tid(), &local, 1L, &remote, 1L, 0L);

		if (copied >= 0 || errno == EFAULT || errno == ENOMEM)
			return copied == (long)count;
		store(&copying_is_forbidden, true);
	}
	for (size_t done = 0; done < count; done += PAGE_BYTES - (address + done) % PAGE_BYTES)
		if (!is_readable(address + done))
			return false;
	memcpy(to, remote.iov_base, count);
	return true;
}

bool peek_word_slowly(struct peeker *peeker, uint64_t address, uint64_t *word)
{
	size_t unit = peeker->is_wary ? sizeof(peeker->block) : PAGE_BYTES, within = address % unit;
	uint64_t start = address - within;

	if (address >= USER_END)
		return false;
	if (within + sizeof(*word) > unit)
		return peek_bytes(address, word, sizeof(*word));
	if (!peeker->is_wary) {
		if (!is_readable(address))
			return false;
		*peeker_slot(peeker, address) = start + unit;
		memcpy(word, (const void *)address, sizeof(*word));
		return true;
	}
	if (peeker->block_end != start + unit)
		peeker->block_end = peek_bytes(start, peeker->block, unit) ? start + unit : 0;
	memcpy(word, peeker->block + within, sizeof(*word));
	return peeker->block_end;
}
