package remit.stock_test

import data.remit.stock

test_a_pattern_matches[pattern] if {
	some pattern in ["gh/issue_read", "*", "gh/*", "*/issue_read", "gh/*_read", "g*/*_*", "**", "gh/issue_read*"]
	stock.matches([pattern], "gh/issue_read")
}

test_a_pattern_does_not_match[pattern] if {
	some pattern in ["gh/issue", "GH/*", "gh/issue?read", "gh/[a-z]*", "g*.*x", "*{read,write}*", "gh/issue_*_read"]
	not stock.matches([pattern], "gh/issue_read")
}

test_regex_characters_are_plain_text if {
	stock.matches([`*\E.*(*`], `a\E.b(c`)
	not stock.matches([`*\E.*(*`], "ab(c")
}

test_a_star_spans_lines if stock.matches(["a*b*c"], "a\nb\nc")

test_matching_finds_what_matches_does[pattern] if {
	texts := ["", "a", "ab", "abc", "a*", "ba", "acb", "a\nb"]
	some pattern in ["", "a", "*", "a*", "*a", "a*b", "a*b*", "*a*b*c", "a*a"]
	stock.matching([pattern], array.concat(texts, [1, null])) == {text |
		some text in texts
		stock.matches([pattern], text)
	}
}
