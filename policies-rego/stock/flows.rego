package remit.stock

# METADATA
# description: |
#   Each of the operator's `flows` that names the tool or an effect, once the caller holds every label of `after`.
#   `input.labels` is absent for a caller that holds none, and says of each label which call brought it.
flows contains {"action": flow.action, "reason": flow_reason(i, flow)} if {
	held := {it.label | some it in input.labels}
	count(held) > 0
	some i, flow in data.config.flows
	count({label | some label in flow.after} - held) == 0
	limits_call(flow)
}

limits_call(flow) if matches(flow.tools, input.tool.name)

limits_call(flow) if {
	some effect in input.changes.effects
	effect in flow.effects
}

# A command that could not be read may have any effect.
limits_call(flow) if {
	input.changes.unread
	count(flow.effects) > 0
}

flow_reason(i, flow) := reason("flow-not-allowed", $"flows[{i}]", [
	$"{input.tool.name} is limited after reading what is labelled {concat(" and ", flow.after)}.",
	concat(" ", [label_origin(held) | some held in input.labels; held.label in flow.after]),
	flow_advice[flow.action],
])

label_origin(held) := $`Agent "{held.agent}" brought {held.label} with {held.call} (decision {held.decision}).`

flow_advice := {
	"block": instead,
	"ask": "A person must agree to this call.",
	"warn": "Take care not to pass that on.",
}

# METADATA
# description: A flow's action says whether it refuses the call, holds it or warns the caller.
deny contains flow.reason if {
	input.labels
	some flow in flows
	flow.action == "block"
}

# METADATA
# description: Only the root, which is the orchestrator's own code, can vouch that no model reads a sub-agent's answer.
deny contains reason("delegation-not-granted", $"chain[{i}].quarantine", [
	$`Agent "{input.chain[i - 1].agent}" may not launch a sub-agent in quarantine: only the root may.`,
	"Launch it without quarantine.",
]) if {
	some i, link in input.chain
	link.quarantine
	i > 1
}

ask contains flow.reason if {
	input.labels
	some flow in flows
	flow.action == "ask"
}

warn contains flow.reason if {
	input.labels
	some flow in flows
	flow.action == "warn"
}
