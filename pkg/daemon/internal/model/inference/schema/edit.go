package schema

import (
	"encoding/json"
	"strings"
)

// RenameKeys replaces the keys of a JSON value that are in names, at every depth. Text that
// has none, or is not JSON, is not changed.
func RenameKeys(text string, names map[string]string) string {
	if len(names) == 0 {
		return text
	}
	return editValue(text, func(value any) (_ any, changed bool) {
		members, _ := value.(object)
		for i, m := range members {
			if name, ok := names[m.name]; ok {
				members[i].name, changed = name, true
			}
		}
		return value, changed
	})
}

// QuoteLongIntegers makes a string of each integer in a JSON value that JavaScript would round.
func QuoteLongIntegers(text string) string {
	const safeDigits, maxSafe = 15, 1<<53 - 1
	if !hasDigitRun(text, safeDigits+1) {
		return text
	}
	return editValue(text, func(value any) (any, bool) {
		number, _ := value.(json.Number)
		if len(number) <= safeDigits || strings.ContainsAny(string(number), ".eE") {
			return value, false
		}
		if integer, err := number.Int64(); err == nil && -maxSafe <= integer && integer <= maxSafe {
			return value, false
		}
		return string(number), true
	})
}

func hasDigitRun(text string, length int) bool {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
		if len(run) >= length {
			return true
		}
	}
	return false
}

// editValue applies edit to a JSON value and all inside it, and keeps the text if nothing changed.
func editValue(text string, edit func(any) (_ any, changed bool)) string {
	value, err := parse(text)
	if err != nil {
		return text
	}
	edited := false
	var visit func(any) any
	visit = func(value any) any {
		value, changed := edit(value)
		edited = edited || changed
		switch value := value.(type) {
		case object:
			for i := range value {
				value[i].value = visit(value[i].value)
			}
		case []any:
			for i := range value {
				value[i] = visit(value[i])
			}
		}
		return value
	}
	if value = visit(value); !edited {
		return text
	}
	return encode(value)
}
