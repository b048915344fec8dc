# shellcheck shell=bash
# Bash completion for ksampler. Commands, options and the kinds of their values come from --help.

# Prints a line for each option of a help text: its name, and that of its value if it needs one.
_ksampler_options() {
	awk '/^Examples?:/ { exit }
	/^  (    )?-/ {
		sub(/^ +/, "")
		sub(/  .*/, "")
		value = match($0, / [A-Z]+/) ? substr($0, RSTART + 1, RLENGTH - 1) : ""
		count = split($0, words, /[ ,[]+/)
		for (i = 1; i <= count; i++)
			if (words[i] ~ /^-/)
				print words[i], value
	}
	END { print "--help" }'
}

# _ksampler_offer WORD CANDIDATES: a line each. They may be anyone's, so none is expanded.
_ksampler_offer() {
	local candidate

	while read -r candidate; do
		[[ -z $candidate || $candidate != "$1"* ]] || COMPREPLY+=("$candidate")
	done <<<"$2"
}

# _ksampler_values KSAMPLER OPTION VALUE_NAME
_ksampler_values() {
	case $2:$3 in
	--backend:*)
		printf '%s\n' auto module perf
		[[ ${COMP_WORDS[1]} != record ]] || echo library
		;;
	--format:* | -f:FORMAT) printf '%s\n' pprof speedscope ;;
	--call-graph:*) printf '%s\n' dwarf fp ;;
	*:PID*) (cd /proc && printf '%s\n' [0-9]*) ;;
	*:TID*) (cd /proc && printf '%s\n' [0-9]*/task/*) | sed 's|.*/||' ;;
	*:USER) compgen -u ;;
	*:EVENT) "$1" list --json 2>/dev/null |
		sed -n 's/.*"name": *"\([^"*]*\)".*"available": *true.*/\1/p' ;;
	esac
}

# Leaves COMPREPLY empty for files, which bash then completes.
_ksampler() {
	local tool=${1/#\~/$HOME} word=$2 previous=$3 options value i

	COMPREPLY=()
	if [[ $COMP_CWORD = 1 || ${COMP_WORDS[1]} = help ]]; then
		compopt +o default 2>/dev/null
		_ksampler_offer "$word" "$("$tool" --help 2>/dev/null |
			sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p'
			[[ $word != -* ]] || printf '%s\n' --help --version)"
		return
	fi
	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} = -- ]] || continue
		((i + 1 < COMP_CWORD)) || _ksampler_offer "$word" "$(compgen -c -- "$word")"
		return
	done

	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	options=$("$tool" "${COMP_WORDS[1]}" --help 2>/dev/null | _ksampler_options)
	value=$(awk -v option="$previous" '$1 == option { print $2; exit }' <<<"$options")
	if [[ $value = DIR || $value = FOLDER ]]; then
		compopt +o default -o dirnames 2>/dev/null
	elif [[ $value && $value != FILE && $value != PATH ]]; then
		compopt +o default 2>/dev/null
		# The last of a list is completed.
		i=${word%"${word##*,}"}
		_ksampler_offer "$word" "$(_ksampler_values "$tool" "$previous" "$value" |
			awk -v before="$i" '{ print before $0 }')"
	elif [[ -z $value && $word = -* ]]; then
		_ksampler_offer "$word" "$(cut -d ' ' -f 1 <<<"$options")"
	fi
}

complete -o default -F _ksampler ksampler
