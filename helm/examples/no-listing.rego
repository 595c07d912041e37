package remit.policy

default allow := true

deny contains {"rule": "no-listing", "message": "Listing is switched off."} if {
	startswith(input.tool.name, "list_")
}
