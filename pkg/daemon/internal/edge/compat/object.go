package compat

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/jsonparts"
)

// Object reads one JSON object of a request. A member that is null counts as
// absent, and an absent one reads as its zero value.
//
// Reading does not stop for a fault. The first one, with the path to its member,
// is kept for the whole request and returned by [Object.Err].
type Object struct {
	members  members
	path     string
	findings *findings
}

type members map[string]*member

type member struct {
	json.RawMessage
	read bool
}

// membersOf returns nil unless a valid value is an object. Of two members with one name, the last counts.
func membersOf(value []byte) members {
	if !jsonparts.IsObject(value) {
		return nil
	}
	all := members{}
	for name, raw := range jsonparts.Members(value) {
		if string(raw) == "null" {
			all[name] = nil
		} else {
			all[name] = &member{RawMessage: raw}
		}
	}
	return all
}

// newObject folds the names of members to lower case, as encoding/json would.
func newObject(all members, path string, found *findings) Object {
	o := Object{members: all, path: path, findings: found}
	for name, value := range all {
		folded := strings.ToLower(name)
		if folded == name {
			continue
		}
		if all[folded] != nil {
			o.Invalid(folded, "is given twice, in different letter case; keep one")
		}
		delete(all, name)
		all[folded] = value
	}
	return o
}

// Present reports whether the object was in the request.
func (o Object) Present() bool { return o.members != nil }

// Has reports whether the member is present.
func (o Object) Has(name string) bool { return o.members[name] != nil }

// IsString reports whether the member is a string.
func (o Object) IsString(name string) bool {
	return o.Has(name) && o.members[name].RawMessage[0] == '"'
}

// Raw returns the member as it was written. It is a copy, so keeping it does not keep the whole body.
func (o Object) Raw(name string) json.RawMessage { return slices.Clone(o.take(name)) }

// take marks the member as read, and returns its part of the body.
func (o Object) take(name string) json.RawMessage {
	value := o.members[name]
	if value == nil {
		return nil
	}
	value.read = true
	return value.RawMessage
}

// RawObject is [Object.Raw] for a member that must be an object.
func (o Object) RawObject(name string) json.RawMessage {
	raw := o.Raw(name)
	if raw != nil && raw[0] != '{' {
		o.Invalid(name, "must be an object")
		return nil
	}
	return raw
}

func (o Object) decode(name string, target any, kind string) {
	if raw := o.take(name); raw != nil && json.Unmarshal(raw, target) != nil {
		o.Invalid(name, "must be %s", kind)
	}
}

// String returns a string member.
func (o Object) String(name string) string {
	raw := o.take(name)
	if o.IsString(name) {
		return jsonparts.String(raw)
	}
	if raw != nil {
		o.Invalid(name, "must be a string")
	}
	return ""
}

// Required returns a string member that must not be empty.
func (o Object) Required(name string) string {
	value := o.String(name)
	if value == "" {
		o.Invalid(name, "is required")
	}
	return value
}

// Keyword returns a string member in lower case. If any keywords are given, it
// must be one of them or be absent.
func (o Object) Keyword(name string, keywords ...string) string {
	value := strings.ToLower(strings.TrimSpace(o.String(name)))
	if value != "" && len(keywords) > 0 && !slices.Contains(keywords, value) {
		o.Invalid(name, "is %.64q, but must be one of: %s", value, strings.Join(keywords, ", "))
	}
	return value
}

// Strings returns a member that is a list of strings, or just one.
func (o Object) Strings(name string) (values []string) {
	if o.IsString(name) {
		return []string{o.String(name)}
	}
	o.decode(name, &values, "a string or an array of strings")
	return values
}

// Bool returns a boolean member, or fallback if it is absent.
func (o Object) Bool(name string, fallback bool) bool {
	o.decode(name, &fallback, "true or false")
	return fallback
}

// Number returns a numeric member, or fallback if it is absent.
func (o Object) Number(name string, fallback float64) float64 {
	o.decode(name, &fallback, "a number")
	return fallback
}

// Child returns a member that is an object.
func (o Object) Child(name string) Object {
	child := membersOf(o.take(name))
	if child == nil && o.Has(name) {
		o.Invalid(name, "must be an object")
	}
	return newObject(child, o.pathTo(name), o.findings)
}

// Children yields the objects of an array. It decodes one at a time, and stops
// at the request's first fault.
func (o Object) Children(name string) iter.Seq[Object] {
	return func(yield func(Object) bool) {
		raw := o.take(name)
		if raw != nil && raw[0] != '[' {
			o.Invalid(name, "must be an array")
			return
		}
		i := 0
		for value := range jsonparts.Elements(raw) {
			if o.findings.fault != nil {
				return
			}
			if key, limit := o.limitOn(name); i == limit {
				o.Fail(name, api.CodeLimitExceeded, "has more than %d elements, which is the limit; send fewer, or raise limits.%s", limit, key)
				return
			}
			element := name + "[" + strconv.Itoa(i) + "]"
			child := membersOf(value)
			if child == nil {
				o.Invalid(element, "must be an object")
				return
			}
			if !yield(newObject(child, o.pathTo(element), o.findings)) {
				return
			}
			i++
		}
	}
}

// limitOn returns the limit on an array's length and its key, or -1. Reading
// stops there, before a body of tiny elements has taken many times its size.
func (o Object) limitOn(name string) (key string, limit int) {
	switch o.pathTo(name) {
	case "messages", "input":
		return "messages", o.findings.limits.Messages
	case "tools", "functions":
		return "functions", o.findings.limits.Functions
	default:
		return "", -1
	}
}

// Require faults each of the members that is absent.
func (o Object) Require(names ...string) {
	for _, name := range names {
		if !o.Has(name) {
			o.Invalid(name, "is required")
		}
	}
}

// Invalid records that the member is wrong. The message continues its name.
func (o Object) Invalid(name, format string, args ...any) {
	o.Fail(name, api.CodeInvalidRequest, format, args...)
}

// Unsupported records that the member asks for what Firefly cannot do.
func (o Object) Unsupported(name, format string, args ...any) {
	o.Fail(name, api.CodeUnsupportedParameter, format, args...)
}

// Refuse is [Object.Unsupported] for a member that may not be present at all.
func (o Object) Refuse(name, reason string) {
	if raw := o.take(name); raw != nil && string(raw) != "[]" {
		o.Unsupported(name, "is not supported: %s", reason)
	}
}

// Fail records a fault of any kind in the member.
func (o Object) Fail(name string, code api.Code, format string, args ...any) {
	if o.findings.fault == nil {
		param := o.pathTo(name)
		o.findings.fault = api.Errorf(code, "%s %s", param, fmt.Sprintf(format, args...)).WithParam(param)
	}
}

// Err returns the request's first fault.
func (o Object) Err() error {
	if o.findings.fault == nil {
		return nil
	}
	return o.findings.fault
}

// Accept marks members as read that need nothing done.
func (o Object) Accept(names ...string) {
	for _, name := range names {
		o.take(name)
	}
}

// Ignore reports to the caller that these members, if present, were not applied.
func (o Object) Ignore(names ...string) {
	for _, name := range names {
		if o.take(name) != nil {
			o.findings.ignore(o.pathTo(name))
		}
	}
}

// IgnoreTool reports to the caller that a tool of this type was left out.
func (o Object) IgnoreTool(kind string) { o.findings.ignore("tools." + kind) }

// IgnoreNumbers is [Object.Ignore] for members that must still be numbers.
func (o Object) IgnoreNumbers(names ...string) {
	for _, name := range names {
		o.Number(name, 0)
	}
	o.Ignore(names...)
}

// IgnoreRest ignores every member that has not been read, so that a parameter
// newer than Firefly neither breaks a request nor is dropped unseen.
func (o Object) IgnoreRest() { o.Ignore(o.unread()...) }

func (o Object) unread() []string {
	var names []string
	for name, value := range o.members {
		if value != nil && !value.read {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (o Object) pathTo(name string) string {
	if o.path == "" {
		return name
	}
	return o.path + "." + name
}
