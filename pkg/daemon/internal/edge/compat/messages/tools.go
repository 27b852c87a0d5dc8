package messages

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// The tools that Anthropic defines and the caller runs. A request gives only their type, and only
// Anthropic's models know their arguments, so here they are spelled out for any model.
var definedTools = map[string]inference.Function{
	"bash": {
		Description: "Runs a command in a bash session, which keeps its state between calls.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"command":{"type":"string","description":"The command to run. Required unless restart is true."},` +
			`"restart":{"type":"boolean","description":"Restarts the session."}}}`),
	},
	"text_editor": {
		Description: "Views, creates and edits text files.",
		Parameters: json.RawMessage(`{"type":"object","properties":{` +
			`"command":{"type":"string","enum":["view","create","str_replace","insert"]},` +
			`"path":{"type":"string","description":"The file, or for view also a folder."},` +
			`"view_range":{"type":"array","items":{"type":"integer"},"description":"For view: the first and the last line, counted from 1. -1 is the end."},` +
			`"file_text":{"type":"string","description":"For create: the whole file."},` +
			`"old_str":{"type":"string","description":"For str_replace: text that occurs exactly once in the file."},` +
			`"new_str":{"type":"string","description":"For str_replace: what replaces it."},` +
			`"insert_line":{"type":"integer","description":"For insert: the line after which the text goes. 0 is the start."},` +
			`"insert_text":{"type":"string","description":"For insert: the text."}},"required":["command","path"]}`),
	},
}

// olderEditor is how the editor differs in versions before firstPresentEditor.
var olderEditor = strings.NewReplacer(
	`For str_replace: what replaces it.`, `For str_replace: what replaces it. For insert: the text.`,
	`,"insert_text":{"type":"string","description":"For insert: the text."}`, ``,
)

// The versions of the editor that dropped undo_edit, and that brought insert_text.
const firstWithoutUndo, firstPresentEditor = "20250429", "20250728"

var versionedType = regexp.MustCompile(`^(\w+)_(\d{8})$`)

func readTools(body compat.Body, choice compat.Object) []inference.Function {
	var functions []inference.Function
	searches := false
	for tool := range body.Children("tools") {
		switch kind := tool.Keyword("type"); {
		case kind == "custom", kind == "":
			tool.Require("name", "input_schema")
			tool.Ignore("input_examples")
			functions = append(functions, inference.Function{
				Name: tool.Required("name"), Description: tool.String("description"), Parameters: tool.RawObject("input_schema"), Strict: tool.Bool("strict", false),
			})
		case compat.IsWebSearch(kind):
			if searches = true; choice.Keyword("type") == "tool" && choice.String("name") == tool.String("name") {
				body.Unsupported("tool_choice", compat.NoWebSearch)
			}
			tool.IgnoreTool(kind)
		default:
			functions = append(functions, definedTool(tool, kind))
		}
	}
	if searches && len(functions) == 0 && choice.Keyword("type") == "any" {
		body.Unsupported("tool_choice", compat.NoWebSearch)
	}
	return functions
}

func definedTool(tool compat.Object, kind string) inference.Function {
	match := versionedType.FindStringSubmatch(kind)
	if match == nil || definedTools[match[1]].Parameters == nil {
		compat.UnsupportedTool(tool, kind)
		return inference.Function{}
	}
	function, version := definedTools[match[1]], match[2]
	parameters := string(function.Parameters)
	if version < firstPresentEditor {
		parameters = olderEditor.Replace(parameters)
	}
	if version < firstWithoutUndo {
		parameters = strings.Replace(parameters, `"insert"]`, `"insert","undo_edit"]`, 1)
	}
	function.Name, function.Parameters = tool.Required("name"), json.RawMessage(parameters)
	return function
}
