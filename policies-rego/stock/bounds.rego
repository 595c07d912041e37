package remit.stock

last := count(input.chain) - 1

# METADATA
# description: The operator's `agents` entry for each link that has one. "*" is for sub-agents only.
entries[i] := entry_of(link, i) if some i, link in input.chain

entry_of(link, i) := entry if {
	entry := data.config.agents[link.type]
} else := data.config.agents["*"] if {
	i > 0
}

# METADATA
# description: |
#   Every grant that the caller must satisfy. An action passes only if no bound excludes it,
#   which is why adding a link can never allow more.
bounds := array.concat(chain_bounds, run_bounds)

chain_bounds := array.concat(inherited_bounds, own_bounds(last))

run_bounds := array.concat(narrowing_bounds, subagent_bounds)

inherited_bounds := array.concat(
	[{"origin": "chain", "field": "grant", "link": i, "grant": link.grant} | some i, link in input.chain],
	[{"origin": "agents", "field": "grant", "link": i, "grant": entry.grant} | some i, entry in entries],
)

own_bounds(i) := array.concat(
	[{"origin": "chain", "field": "self_grant", "link": i, "grant": grant} | grant := input.chain[i].self_grant],
	[{"origin": "agents", "field": "self_grant", "link": i, "grant": grant} | grant := entries[i].self_grant],
)

narrowing_bounds := [{"origin": "narrowing", "narrowing": it, "grant": it.grant} | some it in input.run.narrowings]

subagent_bounds := [{"origin": "subagents", "grant": {"deny_tools": patterns}} |
	last > 0
	patterns := data.config.subagents.deny_tools
]

# Where an operator finds the limit.
source(bound) := $"chain[{bound.link}].{bound.field}" if bound.origin == "chain"

source(bound) := $"agents.{entry_name(bound.link)}.{bound.field}" if bound.origin == "agents"

source(bound) := $"narrowing {bound.narrowing.id}" if bound.origin == "narrowing"

source(bound) := "subagents.deny_tools" if bound.origin == "subagents"

# The same, as a model would understand it.
holder(bound) := $`the grant of agent "{input.chain[bound.link].agent}"` if bound.origin == "chain"

holder(bound) := $`the operator's grant for "{entry_name(bound.link)}" agents` if bound.origin == "agents"

holder(bound) := $`the user's limit "{words}"` if {
	words := bound.narrowing.words
} else := "a narrowing of this run" if {
	bound.origin == "narrowing"
}

holder(bound) := "the operator's limit on sub-agents" if bound.origin == "subagents"

entry_name(i) := type if {
	type := input.chain[i].type
	data.config.agents[type]
} else := "*"

reason(rule, origin, sentences) := {"rule": rule, "source": origin, "message": concat(" ", sentences)}

# In a fixed order, which json.marshal of the whole object does not keep under WASM.
terms(limit, keys) := concat(" and ", [$"{key} {value}" | some key in keys; value := json.marshal(limit[key])])
