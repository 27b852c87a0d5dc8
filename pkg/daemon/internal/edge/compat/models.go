package compat

import (
	"net/http"
	"time"
)

type openAIModel struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
	// ContextLength is not OpenAI's, but is where compatible servers put it.
	ContextLength int `json:"context_length,omitempty"`
}

type anthropicModel struct {
	ID             string    `json:"id"`
	Type           string    `json:"type"`
	DisplayName    string    `json:"display_name"`
	CreatedAt      time.Time `json:"created_at"`
	Lifecycle      string    `json:"lifecycle"`
	Capabilities   Null      `json:"capabilities"`
	DeprecatedAt   Null      `json:"deprecated_at"`
	RetiresAt      Null      `json:"retires_at"`
	Line           Null      `json:"line"`
	MaxInputTokens *int      `json:"max_input_tokens"`
	MaxTokens      Null      `json:"max_tokens"`
}

// modelList has the members of both APIs' lists. It is always the only page.
type modelList struct {
	Object  string   `json:"object"`
	Data    []any    `json:"data"`
	HasMore bool     `json:"has_more"`
	FirstID Nullable `json:"first_id"`
	LastID  Nullable `json:"last_id"`
}

func (g *Gateway) listModels(w http.ResponseWriter, r *http.Request) error {
	models, err := g.service.Models(r.Context())
	if err != nil {
		return err
	}
	list := modelList{Object: "list", Data: []any{}}
	for _, model := range models {
		list.Data = append(list.Data, g.describeModel(r, model))
	}
	if len(models) > 0 {
		list.FirstID, list.LastID = Nullable(models[0].ID), Nullable(models[len(models)-1].ID)
	}
	return WriteJSON(w, http.StatusOK, list)
}

func (g *Gateway) getModel(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	if name == "" {
		return g.listModels(w, r)
	}
	model, err := g.service.Model(r.Context(), name)
	if err != nil {
		return err
	}
	return WriteJSON(w, http.StatusOK, g.describeModel(r, model))
}

func (g *Gateway) describeModel(r *http.Request, model Model) any {
	if !speaksAnthropic(r) {
		return openAIModel{ID: model.ID, Object: "model", Created: g.started.Unix(), OwnedBy: "firefly", ContextLength: model.ContextWindow}
	}
	described := anthropicModel{ID: model.ID, Type: "model", DisplayName: model.ID, CreatedAt: g.started.UTC().Truncate(time.Second), Lifecycle: "active"}
	if model.ContextWindow > 0 {
		described.MaxInputTokens = &model.ContextWindow
	}
	return described
}

// CountTokens estimates the size of a request, whose model the caller must be able to use.
func (g *Gateway) CountTokens(r *http.Request, request CompletionRequest) (int, error) {
	_, err := g.service.Model(r.Context(), request.Model)
	return request.Request.EstimateTokens(), err
}
