// Package transport is how Firefly's programs reach each other: versioned
// HTTP+JSON over Unix sockets, with an HTTP upgrade for byte streams.
//
// Both ends of a socket belong to one account, a client accepts an answer only
// from the service and protocol version it asked for, and an [api.Error] returned
// by a handler is the error that its caller gets.
package transport

import (
	"net/http"
	"strconv"

	"github.com/firefly-bridge/firefly/pkg/api"
)

// Protocol changes only when programs of two versions can no longer work
// together. New methods and new optional fields leave it alone.
const Protocol = api.ProtocolVersion

// shimProtocol stays as it is when Protocol changes, since shims outlive upgrades.
const shimProtocol = 1

// Service names the program behind a socket.
type Service string

// The services.
const (
	Daemon  Service = "firefly"
	Spawner Service = "firefly-spawner"
	Node    Service = "firefly-node"
	Shim    Service = "firefly-shim"
)

const (
	serviceHeader  = "Firefly-Service"
	protocolHeader = "Firefly-Protocol"
)

// Identify marks every answer as the service's, and refuses a request meant for
// another service or protocol. A request that names none, as curl's, is served.
func Identify(service Service, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		service.stamp(w.Header())
		if r.Header.Get(serviceHeader) != "" {
			if err := service.check(r.Header); err != nil {
				writeError(w, err)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func (s Service) protocol() string {
	if s == Shim {
		return strconv.Itoa(shimProtocol)
	}
	return strconv.Itoa(Protocol)
}

func (s Service) stamp(header http.Header) {
	header.Set(serviceHeader, string(s))
	header.Set(protocolHeader, s.protocol())
}

func (s Service) check(header http.Header) error {
	if header.Get(serviceHeader) != string(s) {
		return api.Errorf(api.CodeProtocolMismatch,
			"something other than %s is at the other end of its socket; stop that program, then start Firefly again", s)
	}
	if theirs := header.Get(protocolHeader); theirs != s.protocol() {
		return api.Errorf(api.CodeProtocolMismatch,
			"%s and its client speak different protocols (%q and %q); run `firefly stop`, then start Firefly again", s, theirs, s.protocol())
	}
	return nil
}
