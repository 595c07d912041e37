package remit.stock_test

asking := {"subagents": {"unstated_writes": "ask"}}

write_call(chain) := call(chain, "github/add_comment", "write")

asks(document, config) := {[item.rule, item.source] | some item in verdict_of(document, config).ask}

test_the_operator_chooses_what_an_unstated_write_gets if {
	document := write_call([full_root, child({})])
	asks(document, asking) == {["unstated-write", "chain[1]"]}
	denials(document, {"subagents": {"unstated_writes": "deny"}}) == {"unstated-write"}
	allowed_under(document, {"subagents": {"unstated_writes": "allow"}})
	asks(document, {"subagents": {"unstated_writes": "allow"}}) == set()
}

test_the_root_reads_and_local_tools_are_exempt if {
	asks(write_call([full_root]), asking) == set()
	asks(read_call([full_root, child({})]), asking) == set()
	asks(object.union(write_call([full_root, child({})]), {"tool": {"local": true}}), asking) == set()
}

test_every_link_must_state_access if {
	writer := granted({"access": "write"})
	asks(write_call([full_root, writer, writer]), asking) == set()
	asks(write_call([full_root, child({}), writer]), asking) == {["unstated-write", "chain[1]"]}
	asks(write_call([full_root, writer, child({})]), asking) == {["unstated-write", "chain[2]"]}
}

test_an_entry_can_state_access if {
	config := object.union(asking, {"agents": {"fixer": {"grant": {"access": "write"}}}})
	asks(write_call([full_root, child({"type": "fixer"})]), config) == set()
}

test_a_self_grant_states_access_for_its_agent_alone if {
	writer := child({"self_grant": {"access": "write"}})
	asks(write_call([full_root, writer]), asking) == set()
	asks(write_call([full_root, writer, granted({"access": "write"})]), asking) == {["unstated-write", "chain[1]"]}
}

test_a_narrowing_states_nothing if {
	count(asks(narrowed(write_call([full_root, child({})]), {"access": "write"}), asking)) == 1
}

test_a_host_is_asked_once_and_only_where_it_checks_nothing if {
	asked := {[unset, checks, tools] |
		some unset in [true, false]
		some checks in [true, false]
		some tools in [[], ["a/b"]]
		more := {"tool": {"host_checks": checks}, "run": {"allowed_tools": tools}}
		config := {"subagents": {"unstated_writes": "ask", "unstated_writes_unset": unset}}
		count(verdict_of(object.union(call([full_root, child({})], "a/b", "write"), more), config).ask) == 1
	}
	{it | some it in asked; it[0]} == {[true, false, []]}
	count({it | some it in asked; not it[0]}) == 4
}
