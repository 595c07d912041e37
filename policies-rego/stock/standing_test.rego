package remit.stock_test

aged(chain, ages) := object.union(read_call(chain), {"state": [{"age": age} | some age in ages]})

test_a_link_expires_at_its_second if {
	allowed(read_call([full_root, child({"exp": 1001})]))
	denied(read_call([full_root, child({"exp": 1000})])) == {"delegation-expired"}
}

test_no_child_outlives_its_parent if {
	sources(read_call([full_root, child({"exp": 999}), child({})]), {}) == {"chain[1].exp"}
}

test_an_ended_run_is_revoked if {
	denied(object.union(read_call([full_root]), {"run": {"ended": true}})) == {"revoked"}
}

test_an_ended_ancestor_revokes_its_descendants if {
	document := read_call([full_root, child({}), child({})])
	denied(object.union(document, {"state": [{"age": 0}, {"age": 0, "ended": true}, {"age": 0}]})) == {"revoked"}
}

test_a_subagent_needs_an_entry_once_there_are_any if {
	config := {"agents": {"Explore": {}}}
	allowed_under(read_call([full_root, child({"type": "Explore"})]), config)
	denials(read_call([full_root, child({"type": "other"})]), config) == {"unknown-agent"}
	denials(read_call([full_root, child({})]), config) == {"unknown-agent"}
	denials(read_call([full_root, child({}), child({"type": "Explore"})]), config) == {"unknown-agent"}
}

test_age_binds_subagents_and_their_descendants if {
	config := {"subagents": {"max_age": 900}}
	allowed_under(aged([full_root, child({})], [5000, 899]), config)
	denials(aged([full_root, child({})], [0, 900]), config) == {"subagent-too-old"}
	denials(aged([full_root, child({}), child({})], [0, 900, 0]), config) == {"subagent-too-old"}
}

test_an_entry_replaces_the_age_limit if {
	config := {"subagents": {"max_age": 900}, "agents": {"slow": {"max_age": 7200}, "endless": {"max_age": "none"}}}
	allowed_under(aged([full_root, child({"type": "slow"})], [0, 7199]), config)
	sources(aged([full_root, child({"type": "slow"})], [0, 7200]), config) == {"agents.slow.max_age"}
	allowed_under(aged([full_root, child({"type": "endless"})], [0, 999999]), config)
}

test_a_parent_that_launches_an_ended_id_is_told_to_choose_another if {
	document := facts([full_root, child({})], {"kind": "launch", "state": [{"age": 0}, {"age": 0, "ended": true}]})
	some item in verdict_of(document, {}).deny
	endswith(item.message, "choose another.")
}

test_a_subagent_keeps_the_terms_that_it_was_admitted_on if {
	chain := [full_root, child({})]
	changed := object.union(read_call(chain), {"state": [{"age": 0}, {"age": 0, "other_terms": true}]})
	denied(changed) == {"agent-conflict"}
	allowed(object.union(changed, {"host_session": true}))
	denied(object.union(changed, {"host_session": true, "kind": "launch"})) == {"agent-conflict"}
	allowed(object.union(read_call(chain), {"state": [{"age": 0, "other_terms": true}, {"age": 0}]}))
}
