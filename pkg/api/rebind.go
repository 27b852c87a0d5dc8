package api

// RebindAgent confirms the session that an agent's direct messages are to go to.
type RebindAgent struct {
	Session string `json:"session" minLength:"1" doc:"The agent's direct.observed_session. If its runtime has moved on since, nothing is bound."`
}
