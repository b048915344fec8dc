# Turns one --help text into roff. Takes name, summary, version and date. The layout that it knows:
#
#   usage: ...                  the synopsis, with any indented lines below it
#   Prose at the margin.
#   A heading that ends in a colon:
#     -x, --option VALUE  text  an entry: two blanks end its name, and deeper lines go on with it
#   Examples:                   lines that are kept as they are

function escape(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return text ~ /^\./ ? "\\&" text : text
}

function section(title) {
	if (title != current)
		print ".SH " title
	current = title
}

function end_block() {
	if (state == "verbatim")
		print ".fi"
	state = ""
}

# Values, which are in capitals, are set in italics.
function entry_name(text,    result) {
	while (match(text, /[ =[][A-Z][A-Z_]*/)) {
		result = result escape(substr(text, 1, RSTART)) "\\fI" \
			substr(text, RSTART + 1, RLENGTH - 1) "\\fB"
		text = substr(text, RSTART + RLENGTH)
	}
	return "\\fB" result escape(text) "\\fR"
}

function entry(text,    gap) {
	gap = index(text, "  ")
	print ".TP"
	print entry_name(gap ? substr(text, 1, gap - 1) : text)
	if (gap) {
		text = substr(text, gap)
		sub(/^ +/, "", text)
		print escape(text)
	}
	state = "entry"
}

BEGIN {
	printf ".TH %s 1 %s \"%s\" \"ksampler manual\"\n", toupper(escape(name)), date, version
	print ".nh\n.ad l\n.SH NAME"
	print escape(name) " \\- " escape(summary)
}

{
	indent = match($0, /[^ ]/) - 1
	text = substr($0, indent + 1)
}

/^$/ { end_block(); next }

sub(/^usage: /, "", text) {
	section("SYNOPSIS")
	print ".nf"
	state = "verbatim"
}

state == "verbatim" { print escape(text); next }

/^Examples?:$/ {
	section("EXAMPLES")
	print ".nf"
	state = "verbatim"
	next
}

/^Commands:$/ { section("COMMANDS"); next }

indent == 0 && /:$/ && state == "" {
	section("OPTIONS")
	print ".SS " escape(substr(text, 1, length(text) - 1))
	next
}

indent == 0 {
	if (current == "SYNOPSIS")
		section("DESCRIPTION")
	else if (state != "prose")
		print ".PP"
	print escape(text)
	state = "prose"
	next
}

indent > 6 && state == "entry" {
	if (text ~ /^[A-Z(]/)
		print ".br"
	print escape(text)
	next
}

{
	if (text ~ /^-/)
		section("OPTIONS")
	entry(text)
}

END { end_block() }
