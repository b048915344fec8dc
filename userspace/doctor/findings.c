// SPDX-License-Identifier: GPL-2.0-or-later
#include "doctor/findings.h"

#include "base/text.h"

static const char *const verdict_names[] = { "ok", "limited", "failed" };

void findings_add(struct findings *findings, const char *check, enum verdict verdict,
		  const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	array_push(&findings->list,
		   (struct finding){ check, verdict, string_vformat(format, arguments) });
	va_end(arguments);
}

void findings_fix(struct findings *findings, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	findings->list.items[findings->list.count - 1].fix = string_vformat(format, arguments);
	va_end(arguments);
}

void findings_add_error(struct findings *findings, const char *check, enum verdict verdict,
			struct error *error)
{
	findings_add(findings, check, verdict, "%s", error->message);
	if (error->remedy)
		findings_fix(findings, "%s", error->remedy);
	error_destroy(error);
}

void findings_deinit(struct findings *findings)
{
	array_for_each(finding, &findings->list) {
		free(finding->detail);
		free(finding->fix);
	}
	array_deinit(&findings->list);
}

enum verdict findings_worst(const struct findings *findings)
{
	enum verdict worst = VERDICT_OK;

	array_for_each(finding, &findings->list)
		worst = MAX(worst, finding->verdict);
	return worst;
}

void findings_write_text(FILE *out, const struct findings *findings)
{
	array_for_each(finding, &findings->list) {
		fprintf(out, "%-9s%-16s", verdict_names[finding->verdict], finding->check);
		text_write(out, finding->detail);
		if (finding->fix) {
			fprintf(out, "\n%25s", "fix: ");
			text_write(out, finding->fix);
		}
		fputc('\n', out);
	}
}

void findings_write_json(FILE *out, const struct findings *findings)
{
	fprintf(out, "{\n  \"status\": \"%s\",\n  \"checks\": [",
		verdict_names[findings_worst(findings)]);
	array_for_each(finding, &findings->list) {
		fprintf(out, "%s\n    {\"name\": \"%s\", \"status\": \"%s\", \"detail\": ",
			finding == findings->list.items ? "" : ",", finding->check,
			verdict_names[finding->verdict]);
		text_write_json(out, finding->detail);
		fputs(", \"fix\": ", out);
		if (finding->fix)
			text_write_json(out, finding->fix);
		fputs(finding->fix ? "}" : "null}", out);
	}
	fputs("\n  ]\n}\n", out);
}
