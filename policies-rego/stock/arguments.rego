package remit.stock

operators := ["one_of", "glob", "path_under", "host_in", "min", "max"]

# METADATA
# description: |
#   Each condition of each `args` entry that names the tool must hold. The gateway looks the pointers up:
#   one that finds nothing is absent from `input.arguments`.
deny contains reason("argument-not-granted", source(bound), [
	$"Under {holder(bound)}, argument {pointer} of {input.tool.name} must satisfy {terms(condition, operators)}.",
	"Stay within that, or report what you need.",
]) if {
	some bound in bounds
	some entry in bound.grant.args
	matches(entry.tools, input.tool.name)
	some pointer, condition in entry.where
	not holds(condition, pointer)
}

holds(condition, pointer) if {
	condition.optional == true
	not input.arguments[pointer]
}

holds(condition, pointer) if {
	argument := input.arguments[pointer]
	count(argument.values) > 0
	not fails(condition, argument)
}

fails(condition, argument) if {
	allowed := {choice | some choice in condition.one_of}
	condition.one_of
	some value in argument.values
	not value in allowed
}

fails(condition, argument) if {
	matched := matching(condition.glob, argument.values)
	some value in argument.values
	not matched[value]
}

fails(condition, argument) if {
	folders := condition.path_under
	some i, _ in argument.values
	not under(folders, argument, i)
}

fails(condition, argument) if {
	hosts := condition.host_in
	some i, _ in argument.values
	not on_host(hosts, argument, i)
}

fails(condition, argument) if {
	least := condition.min
	some value in argument.values
	not ordered(least, value)
}

fails(condition, argument) if {
	most := condition.max
	some value in argument.values
	not ordered(value, most)
}

on_host(hosts, argument, i) if {
	is_string(argument.hosts[i])
	matches(hosts, argument.hosts[i])
}

# Folders and paths arrive normalised and ending in a slash, so a prefix is a run of whole segments.
under(folders, argument, i) if {
	path := argument.paths[i]
	is_string(path)
	some folder in folders
	startswith(path, folder)
}

# Rego orders values of different types too, so without these checks any string would pass a minimum.
ordered(low, high) if {
	is_number(low)
	is_number(high)
	low <= high
}
