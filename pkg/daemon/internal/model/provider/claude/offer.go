package claude

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/schema"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference/worker"
)

const (
	serverName = "fn"
	toolPrefix = "mcp__" + serverName + "__"
	// structuredOutput is the tool through which Claude Code takes an answer with a schema.
	structuredOutput = "StructuredOutput"
)

// legalProperty matches the names that Anthropic takes in a schema. Claude Code silently drops a tool with any other.
var legalProperty = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)

// isReserved reports whether Claude Code would hide a function of this name, or add prompts of its own for it.
func isReserved(name string) bool {
	return name == "Agent" || name == "ToolSearch" || name == structuredOutput || strings.HasPrefix(name, "mcp__"+serverName)
}

// bareName removes the prefix that a function gets if Claude Code ignores the setting against it.
func bareName(tool string) string { return strings.TrimPrefix(tool, toolPrefix) }

// offer is a caller's functions and output schema as the model sees them.
type offer struct {
	names worker.Names
	// tools lists them as an MCP server does. The schema is one more tool, as Claude Code
	// itself would make it, but its own would fix the process on that schema.
	tools  []object
	schema json.RawMessage
	// aliases has the stand-in for each property that needs one, and originals leads back.
	aliases, originals map[string]string
}

func newOffer(settings worker.Settings) offer {
	o := offer{names: worker.NewNames(settings.Functions, isReserved), aliases: map[string]string{}, originals: map[string]string{}}
	add := func(name, description string, parameters json.RawMessage) json.RawMessage {
		parameters = schema.RenameProperties(parameters, o.alias)
		o.tools = append(o.tools, object{
			"name": name, "description": description, "inputSchema": parameters,
			"_meta": object{"anthropic/maxResultSizeChars": maxResultsInPlace, "anthropic/alwaysLoad": true},
		})
		return parameters
	}
	for _, function := range settings.Functions {
		add(o.names.Offered(function.Name), function.Description, worker.Parameters(function))
	}
	if settings.Schema != nil {
		o.schema = add(structuredOutput, "Gives your final answer. You must end by calling this exactly once; an answer in plain text is discarded.", settings.Schema)
	}
	return o
}

func (o offer) alias(property string) string {
	if legalProperty.MatchString(property) {
		return property
	}
	alias := inference.Alias(property)
	o.aliases[property], o.originals[alias] = alias, property
	return alias
}

// checkNoOthers fails if Claude Code says that it offers the model a tool that the caller did not.
func (o offer) checkNoOthers(offered []string) error {
	for _, tool := range offered {
		if _, declared := o.names.Declared(bareName(tool)); !declared && bareName(tool) != structuredOutput {
			return nativeToolUsed(tool)
		}
	}
	return nil
}

// check also fails if Claude Code has left out one of the caller's, of which it gives no other sign.
func (o offer) check(offered []string) error {
	present := make(map[string]bool, len(offered))
	for _, tool := range offered {
		present[bareName(tool)] = true
	}
	for _, tool := range o.tools {
		name, _ := tool["name"].(string)
		switch declared, _ := o.names.Declared(name); {
		case present[name]:
		case name == structuredOutput:
			return api.Errorf(api.CodeInvalidSchema, "Claude Code does not take the output schema; simplify it").WithParam("response_format")
		default:
			return api.Errorf(api.CodeInvalidSchema, "Claude Code would hide the function %q from the model; simplify its schema, or rename it", declared).WithParam("tools")
		}
	}
	return o.checkNoOthers(offered)
}
