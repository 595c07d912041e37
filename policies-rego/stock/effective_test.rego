package remit.stock_test

import data.remit.stock

effective_of(document, config) := result if {
	result := stock.effective with input as document with data.config as config
}

test_the_lowest_ceiling_is_named_with_what_was_claimed if {
	document := narrowed(facts([full_root, granted({"access": "write"})], {}), {"access": "read"})
	result := effective_of(document, {})
	result.ceiling == [{"access": "read", "source": "narrowing n1"}]
	result.claimed == ["write"]
}

test_the_budget_with_the_least_left_is_shown if {
	document := facts([root({"max_calls": 10}), granted({"max_calls": 5})], {"spent": {"grant:0": 8, "grant:1": 1}})
	effective_of(document, {}).budget == [{"left": 2, "max": 10}]
}

test_unstated_writes_matter_only_to_an_agent_that_could_write if {
	config := {"subagents": {"unstated_writes": "ask"}}
	effective_of(facts([full_root, child({})], {}), config).unstated == ["ask"]
	effective_of(facts([root({}), child({})], {}), config).unstated == ["ask"]
	effective_of(facts([root({"access": "read"}), child({})], {}), config).unstated == []
}
