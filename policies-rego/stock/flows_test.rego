package remit.stock_test

holding(labels, name) := object.union(call([full_root], name, "write"), {"labels": [
{"label": label, "agent": "reader", "call": "crm/lookup", "decision": "d1"} |
	some label in labels
]})

flow(action) := {"flows": [{"after": ["private", "untrusted"], "tools": ["mail/send*"], "action": action}]}

test_a_flow_needs_every_label_and_the_tool if {
	allowed_under(holding(["private"], "mail/send"), flow("block"))
	allowed_under(holding(["private", "untrusted"], "mail/draft"), flow("block"))
	denials(holding(["untrusted", "other", "private"], "mail/send"), flow("block")) == {"flow-not-allowed"}
}

test_a_flow_may_ask_or_warn_and_names_the_call if {
	every action in ["ask", "warn"] {
		verdict := verdict_of(holding(["private", "untrusted"], "mail/send"), flow(action))
		count(verdict.deny) == 0
		some item in verdict[action]
		contains(item.message, "crm/lookup (decision d1)")
	}
}

test_only_the_root_launches_in_quarantine if {
	allowed(read_call([full_root, child({"quarantine": true}), child({})]))
	denied(read_call([full_root, child({}), child({"quarantine": true})])) == {"delegation-not-granted"}
}

test_a_flow_may_name_effects if {
	config := {"flows": [{"after": ["private"], "effects": ["push"], "action": "block"}]}
	shell := holding(["private"], "host/Bash")
	allowed_under(object.union(shell, {"changes": {"effects": ["commit"]}}), config)
	denials(object.union(shell, {"changes": {"effects": ["push"]}}), config) == {"flow-not-allowed"}
}
