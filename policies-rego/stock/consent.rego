package remit.stock

# METADATA
# description: |
#   Silence is not consent: a sub-agent writes only if each delegation on the way to it stated `access`.
#   A narrowing states nothing, and neither does an ancestor's `self_grant`.
silent_links contains i if {
	some i, _ in input.chain
	i > 0
	not states_access(i)
}

states_access(i) if {
	some bound in bounds
	bound.link == i
	bound.grant.access
}

unstated_write := reason("unstated-write", $"chain[{i}]", [
	$`{input.tool.name} changes things, and the delegation to agent "{input.chain[i].agent}" did not say that it may.`,
	"Whoever launches it can state `access` in its grant.",
]) if {
	input.tool.access != "read"
	not input.tool.local
	i := min(silent_links)
}

# METADATA
# description: The operator's `subagents.unstated_writes` says what happens to such a write.
deny contains unstated_write if data.config.subagents.unstated_writes == "deny"

ask contains unstated_write if {
	data.config.subagents.unstated_writes == "ask"
	not left_to_host
}

# METADATA
# scope: rule
# description: |
#   Where the operator chose nothing, Remit adds no question to a host's own.
#   If the host would ask nobody, the user is asked once for each tool.
ask contains {
	"rule": "unstated-write",
	"source": unstated_write.source,
	"message": $"A sub-agent wants to change things with {name}. Yes allows that tool for the rest of this session.",
	"allows": name,
} if {
	left_to_host
	input.tool.host_checks == false
	name := input.tool.name
	not name in object.get(input.run, "allowed_tools", [])
}

left_to_host if {
	data.config.subagents.unstated_writes_unset
	is_boolean(input.tool.host_checks)
}
