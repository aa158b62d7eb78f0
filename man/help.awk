# Turns the output of --help into manual page markup.

function escape(text) {
	gsub(/\\/, "\\\\e", text)
	gsub(/-/, "\\\\-", text)
	while (match(text, /`[^`]+`/))
		text = substr(text, 1, RSTART - 1) "\\fB" substr(text, RSTART + 1, RLENGTH - 2) "\\fR" \
			substr(text, RSTART + RLENGTH)
	return "\\&" text
}

function start_paragraph() {
	if (after_gap)
		print ".PP"
	after_gap = 0
}

{ indent = match($0, /[^ ]/) - 1; sub(/^ +/, ""); sub(/ +$/, "") }

indent < 0 { after_gap = 1; next }

# What argp adds to every command.
/^(-\?, --help|--usage|-V, --version) / && is_command { next }
/^Mandatory or optional arguments/ { getline; next }

sub(/^(Usage|or): +/, "") {
	is_command = $2 ~ /^[a-z]/
	print (NR > 1 ? ".br\n" : "") ".B " escape($0)
	after_gap = 1
	next
}

indent < 2 && /^[A-Z][^.]*:$/ { after_gap = 1; start_paragraph(); print ".I " escape($0); next }

indent >= 2 && indent <= 6 {
	# argp leaves two spaces or more before the text, which may also start on the next line.
	end = match($0, /  +/) ? RSTART : length($0) + 1
	print ".TP\n.B " escape(substr($0, 1, end - 1))
	$0 = substr($0, end)
	$1 = $1
	after_gap = 0
}

NF { start_paragraph(); print escape($0) }
