# Turns one command's --help into roff.

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	return "\\&" text
}

/--help |--usage / || !NF { next }

/^(Usage|  or): / {
	sub(/^[^:]*: +/, "")
	print ".B " escaped($0) "\n.br"
	next
}

/^  [#$] / {
	print ".br\n" (/^  #/ ? "" : ".B ") escaped(substr($0, 3))
	next
}

/^ +-/ {
	sub(/^ +/, "")
	split($0, columns, /  +/)
	print ".TP\n.B " escaped(columns[1]) "\n" escaped(columns[2])
	next
}

/^ .*:$/ {
	print ".SS " escaped(substr($0, 2, length($0) - 2))
	next
}

{ print ".PP\n" escaped($0) }
