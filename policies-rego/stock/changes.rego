package remit.stock

# METADATA
# description: An effect is refused by whichever tool or command it comes.
deny contains reason("effect-not-granted", source(bound), [
	$`This call has the effect "{effect}", which {holder(bound)} rules out.`,
	instead,
]) if {
	some effect in input.changes.effects
	some bound in bounds
	effect in bound.grant.deny_effects
}

# METADATA
# description: The gateway lists each entry of `deny_commands` that it finds anywhere in a shell command.
deny contains reason("command-not-granted", source(bound), [
	$`This runs "{command}", which {holder(bound)} rules out.`,
	instead,
]) if {
	some command in input.changes.commands
	some bound in bounds
	command in bound.grant.deny_commands
}

# METADATA
# description: A write must be within `write_paths` where that is stated, and never reach `deny_write_paths`.
deny contains reason("path-not-granted", source(bound), [
	$"This changes {paths[0]}, and {holder(bound)} allows no change to {concat(", ", bound.grant.deny_write_paths)}.",
	instead,
]) if {
	writes := input.changes.writes
	some bound in bounds
	patterns := bound.grant.patterns.deny
	paths := [write.path | some write in writes; reaches(write, patterns)]
	count(paths) > 0
}

deny contains reason("path-not-granted", source(bound), [
	$"This changes {paths[0]}, and {holder(bound)} allows changes only to {json.marshal(bound.grant.write_paths)}.",
	instead,
]) if {
	writes := input.changes.writes
	some bound in bounds
	patterns := bound.grant.patterns.allow
	paths := [write.path | some write in writes; not write.possible; not matches(patterns, write.key)]
	count(paths) > 0
}

deny contains reason("path-not-granted", source(bound), [
	$"This writes to {place}, which cannot be checked against the paths in {holder(bound)}.",
	"Write each path out in full.",
]) if {
	place := input.changes.unplaced
	not input.changes.confinable
	some bound in bounds
	limits_paths(bound.grant)
}

# METADATA
# description: A call that could not be read may do anything, so it passes none of these limits.
deny contains reason(rule, source(bound), [
	$"This call cannot be checked against {holder(bound)}.",
	"It is too long or too deeply nested, or starts work in another session. Use simpler commands, in this one.",
]) if {
	input.changes.unread
	some bound in bounds
	some rule in rules_on_changes(bound.grant)
}

# METADATA
# description: A call above `ask_above` waits for a person.
ask contains reason("approval-required", source(bound), [
	$"{input.tool.name} needs {input.tool.access} access.",
	$"Under {holder(bound)}, a person approves each call above {level}.",
]) if {
	some bound in bounds
	level := bound.grant.ask_above
	rank[input.tool.access] > rank[level]
}

reaches(write, patterns) if matches(patterns, write.key)

# Removing or moving a folder reaches a denied path inside it, and so does a glob that matches one.
reaches(write, patterns) if {
	write.wide
	some pattern in patterns
	matches([concat("", [write.key, "*"])], pattern)
}

limits_paths(grant) if grant.write_paths

limits_paths(grant) if count(grant.deny_write_paths) > 0

rules_on_changes(grant) := union({
	{"effect-not-granted" | count(grant.deny_effects) > 0},
	{"command-not-granted" | count(grant.deny_commands) > 0},
	{"path-not-granted" | limits_paths(grant)},
})
