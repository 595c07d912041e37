package remit.stock_test

test_access_is_a_ceiling if {
	passing := {[ceiling, access] |
		some ceiling in ["read", "write", "destructive"]
		some access in ["read", "write", "destructive"]
		allowed(call([root({"access": ceiling})], "github/tool", access))
	}
	passing == {
		["read", "read"], ["write", "read"], ["write", "write"],
		["destructive", "read"], ["destructive", "write"], ["destructive", "destructive"],
	}
}

test_the_refusal_names_the_tool_and_the_ceiling if {
	some item in verdict_of(call([root({"access": "read"})], "github/push", "write"), {}).deny
	item.rule == "access-exceeded"
	startswith(item.message, `github/push needs write access, but the grant of agent "main" allows only read.`)
}

test_a_tool_outside_the_catalogue_is_unknown if {
	denied(facts([full_root], {"tool": {"name": "github/alias"}})) == {"unknown-tool"}
}

test_tools_intersect_along_the_chain if {
	chain := [root({"access": "read", "tools": ["github/a", "github/b"]}), granted({"tools": ["github/b", "github/c"]})]
	denied(call(chain, "github/a", "read")) == {"tool-not-granted"}
	allowed(call(chain, "github/b", "read"))
	denied(call(chain, "github/c", "read")) == {"tool-not-granted"}
}

test_an_empty_list_grants_no_tool if denied(read_call([full_root, granted({"tools": []})])) == {"tool-not-granted"}

test_deny_tools_wins if {
	grant := {"tools": ["github/issue_read"], "deny_tools": ["github/issue_*"]}
	denied(read_call([full_root, granted(grant)])) == {"tool-not-granted"}
}

test_a_tool_that_passes_is_refused_only_by_name if {
	passing := {"tool": {"name": "host/KillShell", "access": "read", "passes": true}, "charged": true}
	every grant in [{"tools": []}, {"max_calls": 0}, {"deny_tools": ["*", "*/*", "host/*"]}] {
		allowed(facts([full_root, granted(grant)], passing))
	}
	every pattern in ["host/KillShell", "*/Kill*"] {
		denied(facts([full_root, granted({"deny_tools": [pattern]})], passing)) == {"tool-not-granted"}
	}
}

test_a_tool_that_is_not_pinned_is_refused if {
	denied(object.union(read_call([full_root]), {"tool": {"unpinned": true}})) == {"tool-changed"}
}
