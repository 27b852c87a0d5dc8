package scripted

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// codexSlots name a bucket's windows, of which it has at most two.
var codexSlots = []string{"primary", "secondary"}

// buckets groups the windows by model, as the ChatGPT service does. The account's own has the empty name.
func (a Account) buckets() map[string][]Window {
	buckets := map[string][]Window{}
	for _, w := range a.Windows {
		buckets[w.Model] = append(buckets[w.Model], w)
	}
	return buckets
}

// bucketID is the service's name for a bucket, which need not resemble its model's.
func bucketID(model string) string {
	if model == "" {
		return "codex"
	}
	return fmt.Sprintf("codex_%x", model)
}

func codexCredits(has bool) object {
	return object{"has_credits": has, "unlimited": false, "balance": "25"}
}

// usage has the headers of Willxup/cpa-usage-keeper#252.
func (c *codexWriter) usage(account Account) {
	header := c.header()
	header.Set("X-Codex-Credits-Has-Credits", strconv.FormatBool(account.Credits))
	header.Set("X-Codex-Credits-Unlimited", "false")
	for model, windows := range account.buckets() {
		prefix := "x-" + strings.ReplaceAll(bucketID(model), "_", "-") + "-"
		if model != "" {
			header.Set(prefix+"limit-name", strings.ToUpper(model))
		}
		for i, w := range windows {
			slot := prefix + codexSlots[i]
			header.Set(slot+"-used-percent", strconv.Itoa(w.UsedPercent))
			header.Set(slot+"-window-minutes", strconv.Itoa(int(w.Length.Minutes())))
			setTime(header, slot+"-reset-at", w.Reset)
		}
	}
}

func setTime(header http.Header, name string, t time.Time) {
	if header.Del(name); !t.IsZero() {
		header.Set(name, strconv.FormatInt(t.Unix(), 10))
	}
}

func (c *codexWriter) exhausted(window Window) {
	failure := object{"type": "usage_limit_reached", "message": "The usage limit has been reached", "plan_type": "plus"}
	if !window.Reset.IsZero() {
		failure["resets_at"] = window.Reset.Unix()
	}
	c.header().Set("X-Codex-Active-Limit", bucketID(window.Model))
	c.whole(http.StatusTooManyRequests, object{"error": failure})
}

func (m *Model) serveUsage(w http.ResponseWriter, _ *http.Request) {
	account := m.account.now()
	buckets := account.buckets()
	limit := func(model string) object {
		_, full := Account{Windows: buckets[model]}.full(model)
		limit := object{"allowed": !full, "limit_reached": full}
		for i, w := range buckets[model] {
			limit[codexSlots[i]+"_window"] = object{
				"used_percent": w.UsedPercent, "limit_window_seconds": int(w.Length.Seconds()),
				"reset_after_seconds": max(0, int(time.Until(w.Reset).Seconds())), "reset_at": max(0, w.Reset.Unix()),
			}
		}
		return limit
	}
	additional := []object{}
	for _, model := range slices.Sorted(maps.Keys(buckets))[1:] {
		additional = append(additional, object{"limit_name": strings.ToUpper(model), "metered_feature": bucketID(model), "rate_limit": limit(model)})
	}
	writeJSON(w, http.StatusOK, object{
		"plan_type": "plus", "rate_limit": limit(""), "additional_rate_limits": additional, "credits": codexCredits(account.Credits),
	})
}

// serveModels lists the plan's models. With an empty list, Codex keeps those that it bundles.
func (m *Model) serveModels(w http.ResponseWriter, r *http.Request) {
	if accessExpired(r.Header) {
		writeJSON(w, http.StatusUnauthorized, expiredToken())
		return
	}
	models := []object{}
	for i, name := range m.account.now().CodexModels {
		models = append(models, object{
			"slug": name, "display_name": name, "description": name, "priority": i, "visibility": "list", "supported_in_api": true,
			"default_reasoning_level": "medium", "supported_reasoning_levels": []object{{"effort": "medium", "description": "medium"}},
			"shell_type": "unified_exec", "apply_patch_tool_type": "freeform", "experimental_supported_tools": []string{},
			"base_instructions": "You are a scripted model.", "support_verbosity": false, "context_window": 272_000,
			"truncation_policy": object{"mode": "tokens", "limit": 10_000},
		})
	}
	writeJSON(w, http.StatusOK, object{"models": models})
}
