package remit.stock

# METADATA
# description: |
#   Each `max_calls` among the bounds is a budget. A link's grant and its type's grant read one counter,
#   which the agent shares with its descendants.
budgets := [bound |
	input.charged
	some bound in bounds
	bound.grant.max_calls
]

charges := [{"counter": counter(bound), "max": bound.grant.max_calls} | some bound in budgets]

spent(bound) := object.get(input.spent, counter(bound), 0)

counter(bound) := $"{bound.field}:{bound.link}" if bound.link

counter(bound) := $"narrowing:{bound.narrowing.id}" if bound.narrowing

# METADATA
# description: A call needs room in every budget.
deny contains reason("budget-spent", source(bound), [
	$"All {bound.grant.max_calls} calls that {holder(bound)} allows are spent.",
	stop,
]) if {
	some bound in budgets
	spent(bound) >= bound.grant.max_calls
}
