package clients

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

func newOpenAI(s *suite.Suite, token string) openAI {
	return openAI{openai.NewClient(option.WithBaseURL(s.URL+"/v1"), option.WithAPIKey(token))}
}

func TestOpenAIGoChat(t *testing.T) {
	s := suite.Shared(t)
	exercise(t, s, newOpenAI(s, s.Token(t)).chat, suite.SharedProfiles(), describe)
}

func TestOpenAIGoResponses(t *testing.T) {
	s := suite.Shared(t)
	exercise(t, s, newOpenAI(s, s.Token(t)).respond, nativeProfiles(), describe)
}

func TestOpenAIGoListsModels(t *testing.T) {
	s := suite.Shared(t)
	sdk := newOpenAI(s, s.Token(t))
	page, err := sdk.Models.List(t.Context())
	if err != nil || len(page.Data) <= len(suite.SharedProfiles()) {
		t.Fatalf("got %v and %v, want a model for each profile, and those of the accounts", page, err)
	}
	model, err := sdk.Models.Get(t.Context(), "bridge/codex/gpt-5")
	if err != nil || model.ID != "bridge/codex/gpt-5" || lacksRequired(*model) != nil {
		t.Errorf("got %v and %v, want the model", model, err)
	}
}

func TestOpenAIGoManagesABackgroundResponse(t *testing.T) {
	s := suite.Shared(t)
	sdk, ctx := newOpenAI(s, s.Token(t)).Responses, t.Context()
	start := func(script *scripted.Script) string {
		created, err := sdk.New(ctx, responses.ResponseNewParams{
			Model: "bridge/codex", Background: openai.Bool(true), Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(script.Marker)},
		})
		if err != nil {
			t.Fatal(err)
		}
		return created.ID
	}

	endless := s.Model.Script(scripted.Hang())
	id := start(endless)
	running := endless.Request(t, 0)
	if canceled, err := sdk.Cancel(ctx, id); err != nil || canceled.Status != responses.ResponseStatusCancelled || !running.Abandoned(t) {
		t.Fatalf("got %v and %v, want the response canceled", canceled, err)
	}

	id = start(s.Model.Script(scripted.Text("Later.")))
	events := sdk.GetStreaming(ctx, id, responses.ResponseGetParams{StartingAfter: openai.Int(2)})
	if !events.Next() || events.Current().SequenceNumber != 3 {
		t.Fatalf("got %s and %v, want the event after the one named", events.Current().RawJSON(), events.Err())
	}
	events.Close()
	if got, err := sdk.Get(ctx, id, responses.ResponseGetParams{}); err != nil || got.OutputText() != "Later." || lacksRequired(*got) != nil {
		t.Fatalf("got %v and %v, want the answer", got, err)
	}
	if err := sdk.Delete(ctx, id); err != nil {
		t.Fatal(err)
	}
	_, err := sdk.Get(ctx, id, responses.ResponseGetParams{})
	if failure, ok := errors.AsType[*openai.Error](err); !ok || failure.StatusCode != http.StatusNotFound {
		t.Errorf("got %v for a deleted response, want a 404", err)
	}
}

type openAI struct{ openai.Client }

func openAIFailure(err error) error {
	if failure, ok := errors.AsType[*openai.Error](err); ok {
		return fmt.Errorf("%d %s", failure.StatusCode, failure.Message)
	}
	return err
}

func (c openAI) chat(ctx context.Context, do task, model, prompt string) (string, error) {
	params := openai.ChatCompletionNewParams{Model: model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)}}
	switch {
	case do.offersSquare():
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "square", Parameters: squareSchema()}))
	case do == structured:
		params.ResponseFormat.OfJSONSchema = &openai.ResponseFormatJSONSchemaParam{
			JSONSchema: openai.ResponseFormatJSONSchemaJSONSchemaParam{Name: "city", Schema: citySchema(), Strict: openai.Bool(true)},
		}
	case do == describe:
		params.Messages[0] = openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{
			openai.TextContentPart(prompt), openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: pictureURL()}),
		})
	}
	for {
		completion, err := c.chatTurn(ctx, do, params)
		if err != nil {
			return "", openAIFailure(err)
		}
		choice := completion.Choices[0]
		if choice.FinishReason != "tool_calls" {
			return outcome(do, choice.Message.Content)
		}
		params.Messages = append(params.Messages, choice.Message.ToParam())
		for _, call := range choice.Message.ToolCalls {
			params.Messages = append(params.Messages, openai.ToolMessage(square(call.Function.Arguments), call.ID))
		}
	}
}

func (c openAI) chatTurn(ctx context.Context, do task, params openai.ChatCompletionNewParams) (*openai.ChatCompletion, error) {
	if !do.streams() {
		completion, err := c.Chat.Completions.New(ctx, params)
		if err != nil {
			return nil, err
		}
		return completion, lacksRequired(*completion)
	}
	chunks := c.Chat.Completions.NewStreaming(ctx, params)
	defer chunks.Close()
	var whole openai.ChatCompletionAccumulator
	for chunks.Next() {
		if err := lacksRequired(chunks.Current()); err != nil {
			return nil, err
		}
		if !whole.AddChunk(chunks.Current()) {
			return nil, fmt.Errorf("the accumulator refused %s", chunks.Current().RawJSON())
		}
	}
	return &whole.ChatCompletion, chunks.Err()
}

// respond goes from turn to turn by previous_response_id.
func (c openAI) respond(ctx context.Context, do task, model, prompt string) (string, error) {
	params := responses.ResponseNewParams{Model: model, Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(prompt)}}
	switch {
	case do.offersSquare():
		params.Tools = append(params.Tools, responses.ToolParamOfFunction("square", squareSchema(), false))
	case do == structured:
		params.Text.Format = responses.ResponseFormatTextConfigParamOfJSONSchema("city", citySchema())
	case do == describe:
		params.Input = responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{
			responses.ResponseInputItemParamOfMessage(responses.ResponseInputMessageContentListParam{
				responses.ResponseInputContentParamOfInputText(prompt),
				{OfInputImage: &responses.ResponseInputImageParam{ImageURL: openai.String(pictureURL()), Detail: "auto"}},
			}, "user"),
		}}
	}
	for {
		response, answer, err := c.responseTurn(ctx, do, params)
		if err != nil {
			return "", openAIFailure(err)
		}
		var outputs responses.ResponseInputParam
		for _, item := range response.Output {
			if call, ok := item.AsAny().(responses.ResponseFunctionToolCall); ok {
				output := &responses.ResponseInputItemFunctionCallOutputParam{CallID: openai.String(call.CallID)}
				output.Output.OfString = openai.String(square(call.Arguments))
				outputs = append(outputs, responses.ResponseInputItemUnionParam{OfFunctionCallOutput: output})
			}
		}
		if len(outputs) == 0 {
			return outcome(do, answer)
		}
		params.PreviousResponseID, params.Input = openai.String(response.ID), responses.ResponseNewParamsInputUnion{OfInputItemList: outputs}
	}
}

func (c openAI) responseTurn(ctx context.Context, do task, params responses.ResponseNewParams) (final responses.Response, answer string, err error) {
	if !do.streams() {
		response, err := c.Responses.New(ctx, params)
		if err != nil {
			return final, "", err
		}
		return *response, response.OutputText(), lacksRequired(*response)
	}
	events := c.Responses.NewStreaming(ctx, params)
	defer events.Close()
	for events.Next() {
		if err := lacksRequired(events.Current()); err != nil {
			return final, "", err
		}
		switch event := events.Current().AsAny().(type) {
		case responses.ResponseTextDeltaEvent:
			answer += event.Delta
		case responses.ResponseCompletedEvent:
			final = event.Response
		}
	}
	return final, answer, events.Err()
}
