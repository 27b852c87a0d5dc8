package clients

import (
	"encoding/json"
	"fmt"
	"strconv"
)

// What follows is the application's side of the tasks, for every Go SDK.

func squareProperties() map[string]any { return map[string]any{"n": map[string]any{"type": "integer"}} }

func squareSchema() map[string]any {
	return map[string]any{"type": "object", "properties": squareProperties(), "required": []string{"n"}}
}

// square runs the function. Like a real one, it tells the model of bad arguments.
func square(arguments string) string {
	var input struct{ N int }
	if err := json.Unmarshal([]byte(arguments), &input); err != nil {
		return err.Error()
	}
	return strconv.Itoa(input.N * input.N)
}

func citySchema() map[string]any {
	return map[string]any{
		"type":                 "object",
		"properties":           map[string]any{"city": map[string]any{"type": "string"}, "population": map[string]any{"type": "integer"}},
		"required":             []string{"city", "population"},
		"additionalProperties": false,
	}
}

// outcome is what a task returns for the text of its last answer.
func outcome(do task, answer string) (string, error) {
	if do != structured {
		return answer, nil
	}
	var parsed struct {
		City       string
		Population int
	}
	err := json.Unmarshal([]byte(answer), &parsed)
	return fmt.Sprintf("%s: %d", parsed.City, parsed.Population), err
}

func (do task) streams() bool { return do == stream || do == streamedTools }

func (do task) offersSquare() bool { return do == tools || do == streamedTools }
