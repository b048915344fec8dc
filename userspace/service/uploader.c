// SPDX-License-Identifier: GPL-2.0-or-later
#include "service/uploader.h"

#include <errno.h>

#include "base/calendar.h"
#include "service/http.h"
#include "service/log.h"
#include "service/queue.h"
#include "service/shipment.h"

#define FIRST_PAUSE   SECOND
#define LONGEST_PAUSE (300 * SECOND)
#define IDLE_TIME     (60 * SECOND)
/* At the end it begins no request after this long, so that it isn't ended in the middle of one. */
#define LAST_EFFORT SECOND

struct uploader {
	const struct settings *settings;
	int channel;
	int queue;
	struct http *http;
	struct queue_place place;
	uint64_t pause;	   /* before the next try; 0 while all is well */
	uint64_t deadline; /* 0 until the daemon ends */
	unsigned int seed;
};

struct error *uploader_prepare(const struct settings *settings)
{
	AUTO_CLOSE int queue = -1;
	struct http *http = NULL;
	struct error *error = http_create(settings, &http);

	http_destroy(http);
	if (!error)
		error = queue_open(settings->dir, true, &queue);
	return error ? error : queue_write(queue, queue_read(queue));
}

/* Returns whether there is a new file. */
static bool listen_for(struct uploader *uploader, uint64_t timeout)
{
	enum helper_news news =
		helper_listen(uploader->channel, timeout, &(struct folder_entry){ 0 });

	if (news == NEWS_END && !uploader->deadline)
		uploader->deadline = clock_now() + LAST_EFFORT;
	return news == NEWS_FILE;
}

static bool is_over(const struct uploader *uploader)
{
	return uploader->deadline && (uploader->pause || clock_now() >= uploader->deadline);
}

/* Each host waits a different time, so that a fleet doesn't come back all at once. */
static void back_off(struct uploader *uploader, const struct http_answer *answer)
{
	uint64_t asked = MIN(answer->retry_after, LONGEST_PAUSE / SECOND) * SECOND, pause, end;
	AUTO_FREE char *status = string_format("the server answered %ld: ", answer->status);

	uploader->pause = MIN(MAX(2 * uploader->pause, FIRST_PAUSE), LONGEST_PAUSE);
	pause = uploader->pause / 2 + uploader->pause / 2000 * (rand_r(&uploader->seed) % 1000);
	pause = MAX(pause, asked);
	log_line("cannot upload, and will try again in %s: %s%s",
		 calendar_span(clock_seconds(pause)).text, answer->status ? status : "",
		 answer->text);
	for (end = clock_now() + pause;
	     !uploader->deadline && (pause = end - clock_now()) <= LONGEST_PAUSE;)
		listen_for(uploader, pause + MILLISECOND);
}

/* Any other failure may be mended, as a wrong address or an old token can, so it loses nothing. */
static bool is_refusal(long status)
{
	return status == 400 || status == 413 || status == 422;
}

static void move_to(struct uploader *uploader, struct queue_place place)
{
	uploader->place = place;
	log_error(queue_write(uploader->queue, place));
}

static void send_part(struct uploader *uploader, const struct shipment *shipment, const char *name)
{
	size_t part = uploader->place.parts, bytes;
	AUTO_FREE char *url = shipment_url(shipment, part, uploader->settings->url);
	AUTO_FREE char *body = shipment_body(shipment, part, &bytes);
	struct http_answer answer = http_post(uploader->http, url, body, bytes);

	if (answer.status / 100 != 2 && !is_refusal(answer.status)) {
		back_off(uploader, &answer);
		return;
	}
	move_to(uploader, (struct queue_place){ uploader->place.number, part + 1 });
	if (is_refusal(answer.status))
		log_line("the server refused part %zu of %s with %ld, and it won't be sent again: "
			 "%s",
			 part + 1, name, answer.status, answer.text);
	else if (uploader->pause)
		log_line("the upload has resumed");
	uploader->pause = 0;
	listen_for(uploader, 0);
}

/* Returns false if there is none. The keeper cannot join or delete it until it has been read. */
static bool take_next(struct uploader *uploader, struct folder_entry *entry,
		      struct shipment *shipment)
{
	const struct settings *settings = uploader->settings;
	folder_entries entries = { 0 };
	const struct folder_entry *next;
	bool is_found;

	queue_lock(uploader->queue, true);
	log_error(folder_list(settings->dir, &entries, NULL));
	next = folder_find(&entries, uploader->place.number);
	is_found = next && !next->is_open;
	if (is_found) {
		*entry = *next;
		if (uploader->place.number && next->first > uploader->place.number &&
		    next == entries.items)
			log_line("recordings from before %s were deleted before they could be "
				 "uploaded",
				 calendar_time(next->start).text);
		if (next->first != uploader->place.number)
			move_to(uploader, (struct queue_place){ next->first });
		if (log_error(shipment_init(shipment, settings->dir, next, settings->host)))
			shipment->parts.count = 0;
	}
	queue_lock(uploader->queue, false);
	array_deinit(&entries);
	return is_found;
}

static void send_entry(struct uploader *uploader, const struct folder_entry *entry,
		       const struct shipment *shipment)
{
	while (uploader->place.parts < shipment->parts.count && !is_over(uploader))
		send_part(uploader, shipment, folder_name(entry).text);
	if (uploader->place.parts < shipment->parts.count)
		return;
	queue_lock(uploader->queue, true);
	move_to(uploader, (struct queue_place){ entry->last + 1 });
	queue_lock(uploader->queue, false);
}

void uploader_work(const struct settings *settings, int channel)
{
	struct uploader uploader = { settings, channel, .seed = hash_seed };
	struct folder_entry entry;
	struct shipment shipment;

	if (log_error(queue_open(settings->dir, true, &uploader.queue)) ||
	    log_error(http_create(settings, &uploader.http)))
		return;
	uploader.place = queue_read(uploader.queue);
	while (!is_over(&uploader)) {
		if (take_next(&uploader, &entry, &shipment)) {
			send_entry(&uploader, &entry, &shipment);
			shipment_deinit(&shipment);
		} else if (uploader.deadline) {
			break;
		} else {
			listen_for(&uploader, IDLE_TIME);
		}
	}
	http_destroy(uploader.http);
}
