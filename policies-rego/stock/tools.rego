package remit.stock

instead := "Do not look for another way to do this: report what you would have done instead."

# The gateway adds its hint on what to run instead, and a refusal should give one instruction.
after_ceiling := "Nothing was run." if {
	input.tool.has_hint
} else := instead

rank := {"read": 0, "write": 1, "destructive": 2}

# METADATA
# description: A tool that is neither listed nor marked `unlisted` has no known access, so nobody may call it.
deny contains reason("unknown-tool", "catalogue", [
	$"There is no tool called {input.tool.name}.",
	"List the tools, and use one of those. If its server hides it, the operator can mark it `unlisted`.",
]) if {
	input.tool
	not input.tool.access
}

# METADATA
# description: Under `pins`, a tool may be called only as it was defined when the operator reviewed it.
deny contains reason("tool-changed", "pins", [
	$"{input.tool.name} is new, or has changed since the operator pinned it.",
	"Report this: the operator can review it with `remit tools`.",
]) if {
	input.tool.unpinned
}

# METADATA
# description: A grant's `access` is a ceiling.
deny contains reason("access-exceeded", source(bound), [
	$"{input.tool.name} needs {input.tool.access} access, but {holder(bound)} allows only {bound.grant.access}.",
	after_ceiling,
]) if {
	some bound in bounds
	exceeds(bound.grant, input.tool.access)
	not source(bound) in sealed
}

# METADATA
# description: A tool must match `tools` where that is stated, and never match `deny_tools`.
deny contains reason("tool-not-granted", source(bound), [
	$"{input.tool.name} is outside {holder(bound)}.",
	instead,
]) if {
	some bound in bounds
	excludes_tool(bound.grant, input.tool.name)
}

# METADATA
# description: |
#   A tool that only plans, waits or reports back is refused only where `deny_tools` names it.
#   So an agent that has been told to stop can still hand in its report.
denied_by_name contains reason("tool-not-granted", source(bound), [
	$"{input.tool.name} is outside {holder(bound)}.",
	instead,
]) if {
	some bound in bounds
	some pattern in bound.grant.deny_tools
	not endswith(concat("", ["/", pattern]), "/*")
	matches([pattern], input.tool.name)
}

excludes_tool(grant, name) if {
	patterns := grant.tools
	not matches(patterns, name)
}

excludes_tool(grant, name) if matches(grant.deny_tools, name)

exceeds(grant, access) if rank[access] > rank[grant.access]
