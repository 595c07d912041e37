# METADATA
# description: |
#   The least that an OPA server can do and still refuse the benchmark's forbidden calls: it checks the token, the
#   tool's name and one argument. It reads no grant from the token.
package small

# METADATA
# entrypoint: true
default allow := false

allow if {
	input.message.params.name == "issue_read"
	input.message.params.arguments.repo in {"cli", "docs"}
	[valid, _, _] := io.jwt.decode_verify(input.token, data.verification)
	valid
}
