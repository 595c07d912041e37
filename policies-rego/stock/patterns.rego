package remit.stock

# METADATA
# scope: document
# description: |
#   `*` stands for any run of characters and is the only wildcard. Patterns with up to two stars avoid the regex
#   engine, which would compile them again on every evaluation. Others reach it only if the text has all their parts.
matches(patterns, text) if text in patterns

matches(patterns, text) if {
	some pattern in patterns
	contains(pattern, "*")
	fits(split(pattern, "*"), text)
}

# The texts among `values` that match. An evaluation frees no memory, so each pattern is split only once.
matching(patterns, values) := {text |
	texts := {value | some value in values; is_string(value)}
	some pattern in patterns
	parts := split(pattern, "*")
	first := parts[0]
	some text in texts
	startswith(text, first)
	fits(parts, text)
}

fits([text], text)

fits(parts, text) if {
	count(parts) == 2
	startswith(text, parts[0])
	endswith(trim_prefix(text, parts[0]), parts[1])
}

fits(parts, text) if {
	count(parts) == 3
	startswith(text, parts[0])
	rest := trim_prefix(text, parts[0])
	endswith(rest, parts[2])
	contains(trim_suffix(rest, parts[2]), parts[1])
}

fits(parts, text) if {
	count(parts) > 3
	startswith(text, parts[0])
	every part in parts {
		contains(text, part)
	}
	quoted := [quote(part) | some part in parts]
	regex.match(concat("", ["(?s)^", concat(".*", quoted), "$"]), text)
}

# Between \Q and \E only a backslash can end the quotation.
quote(text) := concat("", [`\Q`, replace(text, `\`, `\E\\\Q`), `\E`])
