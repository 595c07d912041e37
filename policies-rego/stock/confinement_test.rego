package remit.stock_test

test_a_script_passes_a_ceiling_only_sealed if {
	script := changing({"access": "read"}, {"opaque": {"known": "read"}, "confinable": true})
	allowed(script)
	[it.confinement | some it in verdict_of(script, {}).warn] == [{"sealed": true}]
}

test_it_is_refused_if_it_is_known_to_write_or_cannot_be_confined if {
	every changes in [{"opaque": {"known": "write"}, "confinable": true}, {"opaque": {"known": "read"}}] {
		denied(changing({"access": "read"}, changes)) == {"access-exceeded"}
	}
}
