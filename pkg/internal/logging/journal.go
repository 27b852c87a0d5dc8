package logging

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/coreos/go-systemd/v22/journal"
)

// maxFieldName is the longest field name that journald keeps.
const maxFieldName = 64

type sendFunc func(message string, priority journal.Priority, fields map[string]string) error

// journalHandler sends each record as one journal entry. An attribute job_id
// becomes the field FIREFLY_JOB_ID, and is repeated in the message, which is all
// that journalctl shows by default.
type journalHandler struct {
	program string
	level   slog.Level
	send    sendFunc
	group   string // the open groups, each followed by a dot
	pairs   []pair
}

type pair struct{ key, value string }

func newJournalHandler(program string, level slog.Level, send sendFunc) journalHandler {
	return journalHandler{program: program, level: level, send: send}
}

func (h journalHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h journalHandler) WithGroup(name string) slog.Handler {
	if name != "" {
		h.group += name + "."
	}
	return h
}

func (h journalHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.pairs = flatten(slices.Clip(h.pairs), h.group, attrs...)
	return h
}

func (h journalHandler) Handle(_ context.Context, record slog.Record) error {
	pairs := slices.Clip(h.pairs)
	record.Attrs(func(attr slog.Attr) bool {
		pairs = flatten(pairs, h.group, attr)
		return true
	})
	var message strings.Builder
	message.WriteString(printable(record.Message))
	fields := map[string]string{"SYSLOG_IDENTIFIER": h.program}
	for _, p := range pairs {
		message.WriteString(" " + p.key + "=" + word(p.value))
		fields[fieldName(p.key)] = printable(p.value)
	}
	return h.send(message.String(), priority(record.Level), fields)
}

func flatten(pairs []pair, group string, attrs ...slog.Attr) []pair {
	for _, attr := range attrs {
		value := attr.Value.Resolve()
		switch {
		case value.Kind() == slog.KindGroup && attr.Key == "":
			pairs = flatten(pairs, group, value.Group()...)
		case value.Kind() == slog.KindGroup:
			pairs = flatten(pairs, group+attr.Key+".", value.Group()...)
		case attr.Key != "":
			pairs = append(pairs, pair{group + attr.Key, value.String()})
		}
	}
	return pairs
}

func priority(level slog.Level) journal.Priority {
	switch {
	case level >= slog.LevelError:
		return journal.PriErr
	case level >= slog.LevelWarn:
		return journal.PriWarning
	case level >= slog.LevelInfo:
		return journal.PriInfo
	default:
		return journal.PriDebug
	}
}

// fieldName spells a key in the only characters that journald allows.
func fieldName(key string) string {
	name := "FIREFLY_" + strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return '_'
		}
		return unicode.ToUpper(r)
	}, key)
	return name[:min(len(name), maxFieldName)]
}

// printable quotes text that holds a control character or is not UTF-8.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}

// word also quotes text that could pass for several attributes.
func word(text string) string {
	if text == "" || strings.ContainsAny(text, ` ="`) {
		return strconv.Quote(text)
	}
	return printable(text)
}
