package remit.stock

# METADATA
# description: |
#   A shell command that cannot be judged may run confined, where the gateway says that its host can do that.
#   Under a ceiling it is sealed, if all that is known of it only reads. A limit that the user may now be asked
#   to lift is put to them instead, since they may want the command's changes kept.
sealed contains source(bound) if {
	input.changes.confinable
	input.changes.opaque.known == "read"
	some bound in bounds
	exceeds(bound.grant, input.tool.access)
	not user_limits[source(bound)].asks
}

# METADATA
# scope: document
# description: The hook door rewrites the command by each `confinement`, and tells the agent the message.
warn contains object.union(note, {"confinement": {"sealed": true}}) if {
	input.changes.confinable
	some bound in bounds
	source(bound) in sealed
	note := reason("confined", source(bound), [
		$"Remit ran this confined, since {holder(bound)} allows only {bound.grant.access} access.",
		"It had no network, and whatever it wrote was discarded.",
	])
}

warn contains object.union(note, {"confinement": bound.grant.patterns}) if {
	input.changes.confinable
	some bound in bounds
	limits_paths(bound.grant)
	note := reason("confined", source(bound), [
		$"Remit ran this confined, since {holder(bound)} has {terms(bound.grant, ["write_paths", "deny_write_paths"])}.",
		"A write that breaks that failed, or was discarded.",
	])
}

warn contains reason("not-confined", source(bound), [
	"Path limits hold for edits and plain commands, but not for programs such as scripts and tests,",
	"which cannot be confined here. `remit doctor` says more.",
]) if {
	input.changes.opaque.program
	input.host_session
	not input.changes.confinable
	some bound in bounds
	limits_paths(bound.grant)
}
