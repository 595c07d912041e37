package remit.stock

stop := "Stop, and report what you have so far."

# METADATA
# description: A link's expiry ends that delegation and all below it, with no leeway.
deny contains reason("delegation-expired", $"chain[{i}].exp", [
	$`The delegation to agent "{link.agent}" has expired.`,
	stop,
]) if {
	some i, link in input.chain
	link.exp <= input.now
}

# METADATA
# description: An ended run or agent stays ended, and takes its descendants with it.
deny contains reason("revoked", "run", ["This run has ended.", stop]) if input.run.ended

deny contains reason("revoked", $"chain[{i}]", [$`Agent "{input.chain[i].agent}" has been ended.`, after_end(i)]) if {
	some i, state in input.state
	state.ended
}

# METADATA
# description: |
#   A sub-agent keeps the type and grants that it was admitted on, whichever token it shows. The root's terms are
#   its issuer's to restate. In a host's session they come from agent files, which the user may edit at any time.
deny contains reason("agent-conflict", $"chain[{i}]", [
	$`Agent "{input.chain[i].agent}" was launched with another type or other grants.`,
	"Renew it with the same ones, or choose another id.",
]) if {
	some i, state in input.state
	state.other_terms
	keeps_terms(i)
}

# METADATA
# description: Once the operator lists agent types, a sub-agent needs an entry.
deny contains reason("unknown-agent", "agents", [
	$`The operator has no entry for {type_phrase(link)}, so agent "{link.agent}" may not act.`,
	"Use a type that is listed under `agents`.",
]) if {
	data.config.agents
	some i, link in input.chain
	i > 0
	not entries[i]
}

# METADATA
# description: The age of every sub-agent in the chain binds, so delegating never buys time.
deny contains reason("subagent-too-old", limit.source, [
	$`Agent "{input.chain[i].agent}" has run for longer than its limit of {limit.seconds} seconds.`,
	stop,
]) if {
	some i, state in input.state
	limit := age_limit(i)
	is_number(limit.seconds)
	state.age >= limit.seconds
}

keeps_terms(i) if {
	i > 0
	not input.host_session
}

keeps_terms(i) if {
	input.kind == "launch"
	i == last
}

age_limit(i) := limit if {
	limit := {"seconds": entries[i].max_age, "source": $"agents.{entry_name(i)}.max_age"}
} else := {"seconds": data.config.subagents.max_age, "source": "subagents.max_age"} if {
	i > 0
}

type_phrase(link) := $`sub-agents of type "{type}"` if {
	type := link.type
} else := "sub-agents that have no type"

# The parent that launches an ended id again is not the one that has to stop.
after_end(i) := "An ended id stays ended: choose another." if {
	input.kind == "launch"
	i == last
} else := stop
