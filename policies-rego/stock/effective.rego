package remit.stock

# METADATA
# description: |
#   What the last agent of the chain may still do, for the console and for a sub-agent's briefing.
#   It reads the same bounds as `verdict`. Each list has one element, or none where nothing limits the agent.
# entrypoint: true
effective := {
	"bounds": bounds,
	"ceiling": array.slice(lowest_ceilings, 0, 1),
	"claimed": [access |
		access := input.chain[last].grant.access
		rank[access] > lowest_rank
	],
	"unstated": [data.config.subagents.unstated_writes |
		data.config.subagents.unstated_writes != "allow"
		count(silent_links) > 0
		not lowest_rank == rank.read
	],
	"budget": array.slice(tightest_budgets, 0, 1),
	"max_age": [seconds |
		seconds := age_limit(last).seconds
		is_number(seconds)
	],
}

lowest_rank := min({rank[bound.grant.access] | some bound in bounds})

lowest_ceilings := [{"access": bound.grant.access, "source": source(bound)} |
	some bound in bounds
	rank[bound.grant.access] == lowest_rank
]

budgets_left := [{"left": max([0, bound.grant.max_calls - spent(bound)]), "max": bound.grant.max_calls} |
	some bound in bounds
]

tightest_budgets := [budget |
	least := min({it.left | some it in budgets_left})
	some budget in budgets_left
	budget.left == least
]
