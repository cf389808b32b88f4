package leak

// known has the closing tags of the formats.
var known = struct{ tags, valueTags []tag }{
	tags: []tag{
		xmlTag("</tool_call>"), xmlTag("</function>"), xmlTag("</parameter>"), xmlTag("</invoke>"), xmlTag("</arg_value>"),
		xmlTag("</ | DSML | invoke>"), xmlTag("</ | DSML | parameter>"),
	},
	valueTags: []tag{xmlTag("</parameter>"), xmlTag("</arg_value>"), xmlTag("</ | DSML | parameter>")},
}
