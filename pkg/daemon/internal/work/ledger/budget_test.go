package ledger

import (
	"fmt"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestPeriodsAreThoseOfTheLocalCalendar(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Paris")
	assert.NoError(t, err)
	sunday := time.Date(2027, time.March, 28, 13, 20, 0, 0, zone) // the clocks have gone forward that night
	for period, want := range map[api.Period]string{api.PerHour: "28 13:00 1h0m0s", api.PerDay: "28 00:00 23h0m0s", api.PerWeek: "22 00:00 167h0m0s"} {
		start, end := periodAround(sunday, period)
		if got := fmt.Sprint(start.In(zone).Format("02 15:04 "), end.Sub(start)); got != want {
			t.Errorf("the %s is %s, want %s", period, got, want)
		}
	}
}
