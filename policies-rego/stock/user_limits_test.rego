package remit.stock_test

write_under(limit, chain) := verdict_of(
	object.union(call(chain, "host/Edit", "write"), {"run": {"narrowings": [object.union(
		{"id": "n1", "by": "user", "words": "change nothing", "grant": {"access": "read"}},
		limit,
	)]}}),
	{},
)

test_a_refusal_quotes_the_user_and_names_the_way_out if {
	some item in write_under({}, [full_root]).deny
	contains(item.message, `"change nothing"`)
	contains(item.message, "remit lift")
}

test_a_limit_that_asks_is_a_question if {
	verdict := write_under({"asks": true}, [full_root])
	count(verdict.deny) == 0
	{item.lifts | some item in verdict.ask} == {"n1"}
}

test_only_the_users_own_limit_is_put_to_them if {
	count(write_under({"asks": true, "by": "admin"}, [full_root]).deny) == 1
	count(write_under({"asks": true}, [root({"access": "read"})]).deny) == 1
}
