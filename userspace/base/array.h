/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Arrays that grow. A zeroed one is empty. The macros evaluate the array more than once. */
#ifndef KSAMPLER_BASE_ARRAY_H
#define KSAMPLER_BASE_ARRAY_H

#include <string.h>

#include "base/memory.h"

#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

static inline void *array_grown(void *items, size_t *capacity, size_t needed, size_t size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity = MAX(needed, *capacity + *capacity / 2 + 4);
	return memory_resize(items, *capacity, size);
}

/* Makes room for this many more items. */
#define array_reserve(array, more)                                                                 \
	((array)->items = array_grown((array)->items, &(array)->capacity, (array)->count + (more), \
				      sizeof(__typeof__(*(array)->items))))

#define array_push(array, ...) \
	(array_reserve(array, 1), (array)->items[(array)->count++] = (__VA_ARGS__))

#define array_deinit(array) (free((array)->items), memset((array), 0, sizeof(*(array))))

#define array_for_each(item, array)                              \
	for (__typeof__(*(array)->items) *item = (array)->items; \
	     item && item < (array)->items + (array)->count; item++)

#define array_sort(array, compare)                                              \
	((array)->count ? qsort((array)->items, (array)->count,                 \
				sizeof(__typeof__(*(array)->items)), compare) : \
			  (void)0)

/* For comparison functions. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

typedef ARRAY(uint32_t) id_array;
typedef ARRAY(uint8_t) byte_array;

/* The item at this index, after the array has grown to have it, with zeroes. */
static inline uint32_t *ids_at(id_array *ids, size_t index)
{
	while (ids->count <= index)
		array_push(ids, 0);
	return &ids->items[index];
}

static inline void bytes_append(byte_array *array, const void *bytes, size_t count)
{
	array_reserve(array, count);
	if (count)
		memcpy(array->items + array->count, bytes, count);
	array->count += count;
}

#define VARINT_MAX_BYTES 10

/* Unsigned LEB128. Returns its end. */
static inline uint8_t *varint_put(uint8_t *to, uint64_t value)
{
	for (; __builtin_expect(value >= 0x80, 0); value >>= 7)
		*to++ = value | 0x80;
	*to = value;
	return to + 1;
}

static inline void bytes_append_varint(byte_array *array, uint64_t value)
{
	array_reserve(array, VARINT_MAX_BYTES);
	array->count = varint_put(array->items + array->count, value) - array->items;
}

/* How many of the items, sorted by a uint64_t that is their first member, have it <= key. */
static inline size_t sorted_rank(const void *items, size_t count, size_t size, uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (*(const uint64_t *)((const char *)items + middle * size) <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

#define array_rank(array, key) \
	sorted_rank((array)->items, (array)->count, sizeof(*(array)->items), key)

#endif
