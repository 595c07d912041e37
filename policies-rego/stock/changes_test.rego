package remit.stock_test

changing(grant, changes) := object.union(call([root(grant)], "host/Bash", "destructive"), {"changes": changes})

writing(patterns, write) := changing(
	{"write_paths": [], "deny_write_paths": [], "patterns": patterns},
	{"writes": [object.union({"path": write.key}, write)]},
)

test_only_a_listed_effect_or_command_is_refused if {
	grant := {"deny_effects": ["push"], "deny_commands": ["psql"]}
	allowed(changing(grant, {"effects": ["commit"], "commands": ["make"]}))
	denied(changing(grant, {"effects": ["commit", "push"]})) == {"effect-not-granted"}
	denied(changing(grant, {"commands": ["psql"]})) == {"command-not-granted"}
}

test_a_denied_path_wins if {
	patterns := {"allow": ["/p/*"], "deny": ["/p/tests/*"]}
	allowed(writing(patterns, {"key": "/p/a/"}))
	every write in [{"key": "/q/"}, {"key": "/p/tests/a/"}, {"key": "/p/", "wide": true}] {
		denied(writing(patterns, write)) == {"path-not-granted"}
	}
}

test_an_unread_command_fails_only_the_limits_that_are_set if {
	allowed(changing({"deny_effects": []}, {"unread": true}))
	denied(changing({"deny_effects": ["push"]}, {"unread": true})) == {"effect-not-granted"}
}

test_a_call_above_ask_above_is_held if {
	asks(changing({"ask_above": "write"}, {}), {}) == {["approval-required", "chain[0].grant"]}
	asks(changing({"ask_above": "destructive"}, {}), {}) == set()
}
