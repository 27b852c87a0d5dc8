package responses

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// inputPrefix begins the ID of an input item, which ends in its place.
const inputPrefix = "in_"

// The sizes of a page of input items, as at OpenAI.
const usualPage, largestPage = 20, 100

type object = map[string]any

// inputItems lists the conversation that a stored response answers, earlier turns included.
func (s routes) inputItems(w http.ResponseWriter, r *http.Request) error {
	saved, err := s.archive.load(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(usualPage)))
	if err != nil || limit < 1 || limit > largestPage {
		return api.Errorf(api.CodeInvalidRequest, "limit must be from 1 to %d", largestPage).WithParam("limit")
	}
	items := saved.inputItems()
	switch strings.ToLower(query.Get("order")) {
	case "", "desc":
		slices.Reverse(items)
	case "asc":
	default:
		return api.Errorf(api.CodeInvalidRequest, `order must be "asc" or "desc"`).WithParam("order")
	}
	if after := query.Get("after"); after != "" {
		at := slices.IndexFunc(items, func(item inputItem) bool { return item.id == after })
		if at < 0 {
			return api.Errorf(api.CodeInvalidRequest, "after must be the ID of one of this response's input items").WithParam("after")
		}
		items = items[at+1:]
	}
	page, data := items[:min(limit, len(items))], []any{}
	list := object{"object": "list", "has_more": len(items) > limit, "first_id": nil, "last_id": nil}
	for _, item := range page {
		data, list["first_id"], list["last_id"] = append(data, item.render()), page[0].id, item.id
	}
	list["data"] = data
	return compat.WriteJSON(w, http.StatusOK, list)
}

// inputItem is rendered only if it is on the page, since it may hold large images.
type inputItem struct {
	id     string
	render func() any
}

func (s savedResponse) inputItems() (items []inputItem) {
	add := func(render func(id string) any) {
		id := inputPrefix + compat.NewHead(s.Job, "").Key + "_" + strconv.Itoa(len(items))
		items = append(items, inputItem{id, func() any { return render(id) }})
	}
	messages, called := s.request.Messages, map[string]string{}
	if s.echo.Instructions && len(messages) > 0 {
		messages = messages[1:]
	}
	for _, message := range messages {
		switch kind := called[message.CallID]; {
		case message.Role == inference.RoleTool:
			add(func(id string) any { return resultItem(id, kind, message) })
		case len(message.Parts) > 0 || len(message.Calls) == 0:
			add(func(id string) any {
				return object{"id": id, "type": "message", "status": completed, "role": message.Role, "content": inputContent(message)}
			})
		}
		for _, call := range message.Calls {
			called[call.ID] = s.echo.Tools.of(call.Name).Type
			add(func(id string) any { return s.echo.Tools.callItem(id, call) })
		}
	}
	return items
}

func resultItem(id, toolType string, result inference.Message) object {
	item := object{"id": id, "type": "function_call_output", "status": completed, "call_id": result.CallID, "output": inputContent(result)}
	if toolType == customTool {
		item["type"] = "custom_tool_call_output"
	}
	if len(result.Parts) == 1 && result.Parts[0].IsText() {
		item["output"] = result.Parts[0].Text
	}
	return item
}

func inputContent(message inference.Message) []any {
	content := []any{}
	for _, part := range message.Parts {
		switch {
		case part.Image != nil:
			content = append(content, object{"type": "input_image", "detail": "auto", "image_url": inference.DataURL(part.Image.MediaType, part.Image.Data)})
		case part.PDF != nil:
			content = append(content, object{"type": "input_file", "filename": part.PDF.Name, "file_data": inference.DataURL(inference.PDFType, part.PDF.Data)})
		case message.Role == inference.RoleAssistant:
			content = append(content, newTextPart(part.Text))
		default:
			content = append(content, object{"type": "input_text", "text": part.Text})
		}
	}
	return content
}
