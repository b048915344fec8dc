// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/sockets.h"

#include "base/array.h"
#include "host/cpus.h"
#include "host/kernel_file.h"

/* One file for each socket is read, and not one for each CPU. */
char *sockets_describe(void)
{
	byte_array text = { 0 };
	struct cpus online, seen = { { 0 } };

	cpus_online(&online);
	cpus_for_each(cpu, &online) {
		AUTO_FREE char *list =
			cpus_contain(&seen, cpu) ?
				NULL :
				kernel_file_read(
					"/sys/devices/system/cpu/cpu%u/topology/core_siblings_list",
					cpu);

		if (!list)
			continue;
		list[strcspn(list, "\n")] = '\0';
		cpus_parse(&seen, list);
		bytes_append(&text, ";", text.count > 0);
		bytes_append(&text, list, strlen(list));
	}
	array_push(&text, '\0');
	return (char *)text.items;
}
