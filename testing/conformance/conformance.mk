.PHONY: test-mcp-conformance

test-system: test-mcp-conformance

# NODE24 comes from clients.mk.
test-mcp-conformance: $(NODE24) ## Run the official MCP conformance suite
	NODE=$(NODE24) $(GO) test -trimpath -count=1 -tags system ./testing/conformance
