"""What a call, an attribute or a subscript becomes: a rule, a followed function or a host call."""
