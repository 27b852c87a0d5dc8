package clients

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"

	"github.com/firefly-bridge/firefly/testing/suite"
)

func newAnthropic(s *suite.Suite, token string) anthropicSDK {
	return anthropicSDK{anthropic.NewClient(option.WithBaseURL(s.URL), option.WithAPIKey(token))}
}

func TestAnthropicGo(t *testing.T) {
	s := suite.Shared(t)
	exercise(t, s, newAnthropic(s, s.Token(t)).converse, nativeProfiles(), describe)
}

func TestAnthropicGoListsModelsAndCountsTokens(t *testing.T) {
	s := suite.Shared(t)
	sdk := newAnthropic(s, s.Token(t))
	page, err := sdk.Models.List(t.Context(), anthropic.ModelListParams{})
	if err != nil || len(page.Data) <= len(suite.SharedProfiles()) || lacksRequired(page.Data[0]) != nil {
		t.Fatalf("got %v and %v, want a model for each profile, and those of the accounts", page, err)
	}
	count, err := sdk.Messages.CountTokens(t.Context(), anthropic.MessageCountTokensParams{
		Model: page.Data[0].ID, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("twelve bytes"))},
	})
	if err != nil || count.InputTokens != 7 {
		t.Errorf("got %v and %v, want 3 tokens for the text and 4 for its message", count, err)
	}
}

type anthropicSDK struct{ anthropic.Client }

func (c anthropicSDK) converse(ctx context.Context, do task, model, prompt string) (string, error) {
	params := anthropic.MessageNewParams{
		Model: model, MaxTokens: 1024, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt))},
	}
	switch {
	case do.offersSquare():
		params.Tools = append(params.Tools, anthropic.ToolUnionParamOfTool(anthropic.ToolInputSchemaParam{Properties: squareProperties()}, "square"))
	case do == structured:
		params.OutputConfig.Format.Schema = citySchema()
	case do == describe:
		params.Messages[0] = anthropic.NewUserMessage(anthropic.NewTextBlock(prompt), anthropic.NewImageBlockBase64("image/png", picture()))
	}
	for {
		message, err := c.turn(ctx, do, params)
		if failure, ok := errors.AsType[*anthropic.Error](err); ok {
			return "", fmt.Errorf("%d %s", failure.StatusCode, failure.RawJSON())
		} else if err != nil {
			return "", err
		}
		var answer strings.Builder
		var results []anthropic.ContentBlockParamUnion
		for _, block := range message.Content {
			answer.WriteString(block.Text)
			if call, ok := block.AsAny().(anthropic.ToolUseBlock); ok {
				results = append(results, anthropic.NewToolResultBlock(call.ID, square(string(call.Input)), false))
			}
		}
		if message.StopReason != anthropic.StopReasonToolUse {
			return outcome(do, answer.String())
		}
		params.Messages = append(params.Messages, message.ToParam(), anthropic.NewUserMessage(results...))
	}
}

func (c anthropicSDK) turn(ctx context.Context, do task, params anthropic.MessageNewParams) (*anthropic.Message, error) {
	if !do.streams() {
		message, err := c.Messages.New(ctx, params)
		if err != nil {
			return nil, err
		}
		return message, lacksRequired(*message)
	}
	events := c.Messages.NewStreaming(ctx, params)
	defer events.Close()
	var whole anthropic.Message
	for events.Next() {
		if err := errors.Join(lacksRequired(events.Current()), whole.Accumulate(events.Current())); err != nil {
			return nil, err
		}
	}
	return &whole, events.Err()
}
