package scripted

import (
	"net/http"
	"strconv"
	"strings"
)

const (
	unified = "Anthropic-Ratelimit-Unified-"
	// warningPercent is the use from which the service warns.
	warningPercent = 90
)

// claim is the service's name for a window.
func (w Window) claim() string {
	if w.Length == FiveHours {
		return "five_hour"
	}
	return strings.TrimSuffix("seven_day_"+w.Model, "_")
}

// usage has the headers that Claude Code reads into its rate_limit_event.
func (c *claudeWriter) usage(account Account) {
	header, status, nearest := c.header(), "allowed", account.Windows[0]
	for _, w := range account.Windows {
		if w.UsedPercent > nearest.UsedPercent && strings.Contains(c.req.Model, w.Model) {
			nearest = w
		}
		if w.Model != "" {
			continue
		}
		prefix := unified + "7d-"
		if w.Length == FiveHours {
			prefix = unified + "5h-"
		}
		header.Set(prefix+"Utilization", strconv.FormatFloat(float64(w.UsedPercent)/100, 'f', 2, 64))
		setTime(header, prefix+"Reset", w.Reset)
		if w.UsedPercent >= warningPercent && w.UsedPercent < 100 {
			status = "allowed_warning"
			header.Set(prefix+"Surpassed-Threshold", "0.9")
		}
	}
	if _, full := account.full(c.req.Model); full {
		status = "rejected"
	}
	header.Set(unified+"Status", status)
	header.Set(unified+"Representative-Claim", nearest.claim())
	setTime(header, unified+"Reset", nearest.Reset)
	if account.Credits {
		header.Set(unified+"Overage-Status", "allowed")
	}
	if account.CreditModel != "" && strings.Contains(c.req.Model, account.CreditModel) {
		header.Set(unified+"Representative-Claim", "overage")
		header.Set(unified+"Overage-Status", "allowed")
		header.Set(unified+"Overage-In-Use", "true")
		header.Del(unified + "Reset")
	}
}

func (c *claudeWriter) exhausted(Window) {
	c.whole(http.StatusTooManyRequests, anthropicError(http.StatusTooManyRequests, "This request would exceed your account's rate limit. Please try again later."))
}
