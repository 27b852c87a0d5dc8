package compat

import (
	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/jsonparts"
)

// Room is how many bytes of limits.request_body allow one JSON value. Size alone is no
// bound on memory: a value of two bytes takes hundreds to decode and to find fault with.
type Room int64

// The rooms.
const (
	// RoomForHistory suits a body that holds many messages.
	RoomForHistory Room = 64
	// RoomForCommand suits any other.
	RoomForCommand Room = 4 << 10
)

// values never falls below the default, so that a small body limit refuses no ordinary request.
func (r Room) values(limits config.Limits) int {
	return int(max(limits.RequestBody, config.Default().Limits.RequestBody) / config.Size(r))
}

// checkShape refuses JSON text that nests too deeply or holds too many values, without decoding it.
func checkShape(text []byte, limits config.Limits, room Room) error {
	depth, values, maxValues := 0, 0, room.values(limits)
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = jsonparts.ClosingQuote(text, i)
		case '{', '[':
			values++
			if depth++; depth > limits.JSONDepth {
				return api.Errorf(api.CodeLimitExceeded,
					"the request body nests more than %d levels deep; flatten it, or raise limits.json_depth", limits.JSONDepth)
			}
		case '}', ']':
			depth--
		case ',':
			if values++; values > maxValues {
				return api.Errorf(api.CodeLimitExceeded,
					"the request body holds more than %d JSON values; send fewer, or raise limits.request_body", maxValues)
			}
		}
	}
	return nil
}
