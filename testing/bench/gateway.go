package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/firefly-bridge/firefly/testing/suite"
)

// gateway calls a Chat Completions service, on kept connections as an SDK does.
type gateway struct {
	url, token, model string
	http              *http.Client
}

func newGateway(origin, token, model string) *gateway {
	return &gateway{
		url: origin + suite.ChatPath, token: token, model: model,
		http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: submitters}},
	}
}

func (*gateway) prepare(context.Context) error { return nil }

func (g *gateway) ask(ctx context.Context) (timing, error) {
	return g.stream(ctx, suite.Object{"messages": []suite.Object{suite.Message("user", question)}})
}

// varyingGateway never sends the same system prompt or functions twice.
type varyingGateway struct{ *gateway }

func (g varyingGateway) ask(ctx context.Context) (timing, error) {
	unique := rand.Text()
	return g.stream(ctx, suite.Object{
		"messages": []suite.Object{suite.Message("system", "You are assistant "+unique), suite.Message("user", question)},
		"tools":    []suite.Object{suite.Function("find_" + unique), suite.Function("save_" + unique)},
	})
}

func (g *gateway) stream(ctx context.Context, body suite.Object) (timing, error) {
	body["stream"] = true
	watch := startStopwatch()
	reply, err := g.post(ctx, body)
	if err != nil {
		return timing{}, err
	}
	defer reply.Close()
	lines := bufio.NewScanner(reply)
	for lines.Scan() {
		var chunk struct {
			Choices []struct{ Delta struct{ Content string } }
			Error   json.RawMessage
		}
		data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: "))
		if !ok || json.Unmarshal(data, &chunk) != nil {
			continue
		}
		if chunk.Error != nil {
			return timing{}, fmt.Errorf("the stream failed: %s", chunk.Error)
		}
		for _, choice := range chunk.Choices {
			watch.add(choice.Delta.Content)
		}
	}
	t, err := watch.stop()
	return t, errors.Join(err, lines.Err())
}

// complete returns the assistant's message.
func (g *gateway) complete(ctx context.Context, body suite.Object) (json.RawMessage, error) {
	reply, err := g.post(ctx, body)
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	var completion struct {
		Choices [1]struct{ Message json.RawMessage }
	}
	err = json.NewDecoder(reply).Decode(&completion)
	return completion.Choices[0].Message, err
}

func (g *gateway) post(ctx context.Context, body suite.Object) (io.ReadCloser, error) {
	body["model"] = g.model
	return g.send(ctx, body)
}

func (g *gateway) send(ctx context.Context, body suite.Object) (io.ReadCloser, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.url, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+g.token)
	response, err := g.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		refusal, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s: %s", response.Status, refusal)
	}
	return response.Body, nil
}
