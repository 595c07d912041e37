package remit.stock

# METADATA
# description: |
#   The narrowings that came from the user's own words, by the `source` of the reasons that they give.
#   The gateway sets `asks` on one that the user may now be asked to lift, where the host can ask.
user_limits[$"narrowing {it.id}"] := it if {
	some it in input.run.narrowings
	it.by == "user"
}

# METADATA
# description: A refusal under the user's words names the way out.
refusals contains with_way_out(it) if {
	some it in deny
	not user_limits[it.source].asks
}

# METADATA
# scope: document
# description: |
#   What such a limit would refuse is put to the user instead, once it `asks`. Their yes lifts it,
#   unless they said to ask them each time.
questions contains with_way_out(it) if some it in ask

questions contains object.union(it, {"lifts": limit.id, "message": lift_question(limit)}) if {
	some it in deny
	limit := user_limits[it.source]
	limit.asks
	not limit.untilAgreed
}

questions contains with_way_out(object.union(it, {"message": $`You said "{limit.words}". Yes allows this call.`})) if {
	some it in deny
	limit := user_limits[it.source]
	limit.asks
	limit.untilAgreed
}

with_way_out(it) := object.union(it, {"message": $"{it.message} {way_out(limit)}"}) if {
	limit := user_limits[it.source]
} else := it

way_out(limit) := "The user has lifted it, but agents launched under it keep it. A new agent can do this." if {
	limit.lifted
} else := `The user can lift the limit by sending "remit lift".`

lift_question(limit) := $`You said "{limit.words}". This call may break that. Yes lifts the limit.` if {
	limit.unclear
} else := $`Earlier you said "{limit.words}". Yes lifts that limit.` if {
	limit.words
} else := "Earlier you made this session read-only. Yes lifts that limit."
