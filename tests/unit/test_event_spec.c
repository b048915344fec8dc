// SPDX-License-Identifier: GPL-2.0-or-later
/* Event names that need nothing of the host. PMUs and tracepoints are tested through stat. */
#include "unit.h"

#include "host/event_names.h"

static void expect_event(const char *text, const char *canonical, uint32_t type, uint64_t config)
{
	struct event_spec spec;

	assert_null(event_spec_parse(&spec, text));
	assert_string_equal(spec.name, text);
	assert_string_equal(spec.canonical, canonical);
	assert_int_equal(spec.attr.type, type);
	assert_int_equal(spec.attr.config, config);
	event_spec_deinit(&spec);
}

static void expect_refusal(const char *text, const char *words)
{
	struct event_spec spec;
	struct error *error = event_spec_parse(&spec, text);
	AUTO_FREE char *said = error ? string_format("%s; %s", error->message,
						     error->remedy ? error->remedy : "") :
				       string_copy("nothing");

	if (!error || !error->is_usage || !strstr(said, words))
		fail_msg("%s: %s", text, said);
	error_destroy(error);
	event_spec_deinit(&spec);
}

static void names_have_the_kernels_numbers(void **state)
{
	expect_event("cs", "context-switches", PERF_TYPE_SOFTWARE, 3);
	expect_event("page-faults:u", "page-faults", PERF_TYPE_SOFTWARE, 2);
	expect_event("cpu-cycles", "cycles", PERF_TYPE_HARDWARE, 0);
	expect_event("branch-misses", "branch-misses", PERF_TYPE_HARDWARE, 5);
	expect_event("branch-load-misses", "branch-load-misses", PERF_TYPE_HW_CACHE, 0x10005);
	expect_event("L1-dcache-load-misses", "L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000);
	expect_event("l1d-miss", "L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000);
	expect_event("llc-stores", "LLC-stores", PERF_TYPE_HW_CACHE, 0x102);
	expect_event("dTLB-prefetch-misses", "dTLB-prefetch-misses", PERF_TYPE_HW_CACHE, 0x10203);
	expect_event("r01c2", "r1c2", PERF_TYPE_RAW, 0x1c2);
	expect_event("r0xffffffffffffffff:k", "rffffffffffffffff", PERF_TYPE_RAW, UINT64_MAX);
}

static void every_listed_name_is_its_own_canonical_name(void **state)
{
	CLEANUP(name_list_deinit) name_list names = { 0 };

	event_names_list(&names, EVENT_SOFTWARE);
	event_names_list(&names, EVENT_HARDWARE);
	event_names_list(&names, EVENT_CACHE);
	assert_int_equal(names.count, 10 + 10 + 32);
	array_for_each(name, &names) {
		struct event_spec spec;

		assert_null(event_spec_parse(&spec, *name));
		assert_string_equal(spec.canonical, *name);
		assert_string_equal(spec.unit, strstr(*name, "-clock") ? "msec" : "");
		event_spec_deinit(&spec);
	}
}

static void modifiers_name_what_is_kept(void **state)
{
	struct event_spec spec;

	assert_null(event_spec_parse(&spec, "cycles:upp"));
	assert_true(!spec.attr.exclude_user && spec.attr.exclude_kernel && spec.attr.exclude_hv);
	assert_int_equal(spec.attr.precise_ip, 2);
	assert_null(event_spec_modify(&spec, "kH"));
	assert_true(!spec.attr.exclude_user && !spec.attr.exclude_kernel && spec.attr.exclude_hv);
	assert_true(spec.attr.exclude_guest && !spec.attr.exclude_host);
	event_spec_deinit(&spec);
}

static void mistakes_are_named(void **state)
{
	expect_refusal("cylces", "did you mean cycles");
	expect_refusal("cycels:u", "did you mean cycles");
	expect_refusal("context_switch", "did you mean context-switches");
	expect_refusal("iTLB-stores", "dTLB-stores");
	expect_refusal("stalled", "stalled-cycles-backend or stalled-cycles-frontend");
	expect_refusal("", "there is no event ''");
	expect_refusal("r11112222333344445", "there is no event");
	expect_refusal("cycles:x", "modifiers 'x'");
	expect_refusal("cycles:", "modifiers ''");
	expect_refusal("cycles:pppp", "modifiers 'pppp'");
	expect_refusal("cpu/event=1", "two slashes");
	expect_refusal("nonesuch/event=1/", "there is no PMU 'nonesuch'");
	expect_refusal("ftrace:function", "function tracer");
}

static void any_text_is_an_event_or_a_usage_error(void **state)
{
	static const char *const pieces[] = { "cs",  "cpu",    "msr",  "software", "/",	  "/", ":",
					      ",",   "=",      "u",    "r",	   "0x",  "1", "-",
					      "LLC", "config", "name", "..",	   "\xff" };

	for (int round = 0; round < 300; round++) {
		char text[128] = "", *end = text;
		struct event_spec spec;
		struct error *error;

		for (uint64_t count = random_below(8); count; count--)
			end = stpcpy(end, pieces[random_below(COUNT_OF(pieces))]);
		error = event_spec_parse(&spec, text);
		assert_true(error ? error->is_usage : spec.canonical && *spec.canonical);
		error_destroy(error);
		event_spec_deinit(&spec);
	}
}

RUN_TESTS(TEST(names_have_the_kernels_numbers), TEST(every_listed_name_is_its_own_canonical_name),
	  TEST(modifiers_name_what_is_kept), TEST(mistakes_are_named),
	  TEST(any_text_is_an_event_or_a_usage_error))
