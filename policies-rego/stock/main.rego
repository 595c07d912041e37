# METADATA
# title: The stock policy
# description: |
#   Decides an action against every link of its chain, every narrowing of its run and the operator's limits.
#   The gateway supplies facts only: gateway/policy/stock-input.ts describes `input` and `data.config`.
#   Every loop here runs over one of those lists, so the cost is linear in each.
package remit.stock

# METADATA
# description: Why the action is refused, held or noted, and the budgets to charge if it goes ahead.
# entrypoint: true
verdict := {"deny": denied_by_name, "ask": [], "warn": [], "observe": [], "charges": []} if {
	input.tool.passes
} else := {"deny": refusals, "ask": questions, "warn": warn, "observe": observe, "charges": charges}

# METADATA
# description: |
#   For a list, each item that the caller could never use, with the rule that says so.
#   Arguments play no part, so an argument grant hides nothing.
# entrypoint: true
hidden contains {"item": i, "rule": "access-exceeded"} if {
	some bound in bounds
	some i, item in input.items
	exceeds(bound.grant, item.access)
}

hidden contains {"item": i, "rule": "tool-changed"} if {
	some i, item in input.items
	item.unpinned
}

hidden contains {"item": i, "rule": "tool-not-granted"} if {
	input.kind == "tool"
	some bound in bounds
	some i, item in input.items
	excludes_tool(bound.grant, item.name)
}

hidden contains {"item": i, "rule": "effect-not-granted"} if {
	some bound in bounds
	some effect in bound.grant.deny_effects
	some i, item in input.items
	effect in item.effects
}

hidden contains {"item": i, "rule": "resource-not-granted"} if {
	input.kind != "tool"
	some bound in bounds
	some i, item in input.items
	excludes_item(bound.grant, item)
}

hidden contains {"item": i, "rule": "unstated-write"} if {
	data.config.subagents.unstated_writes == "deny"
	count(silent_links) > 0
	some i, item in input.items
	item.access != "read"
}
