package service

import (
	"math"
	"net/http"
	"strconv"

	"golang.org/x/time/rate"

	"github.com/pantheon/pantheon/internal/store/servicestate"
)

// A host makes 20 requests as it starts and never retries, so all that is not
// a call or a read gets ten times the limit, and never less than this.
const (
	leastOverheadPerMinute = 600
	leastOverheadBurst     = 100
)

type bucket struct {
	client string
	work   bool
}

func (r *request) checkRate(isWork bool) *refusal {
	limit := r.service.Settings.RateLimit
	if r.caller.Client == servicestate.LocalClient || limit.RequestsPerMinute == 0 {
		return nil
	}
	key := bucket{r.caller.Client, isWork}
	if !key.work {
		limit = servicestate.RateLimit{
			RequestsPerMinute: max(leastOverheadPerMinute, 10*limit.RequestsPerMinute),
			Burst:             max(leastOverheadBurst, 10*limit.Burst),
		}
	}
	stored, _ := r.service.limiters.LoadOrStore(key, rate.NewLimiter(rate.Limit(float64(limit.RequestsPerMinute)/60), limit.Burst))
	limiter := stored.(*rate.Limiter)
	if limiter.Allow() {
		return nil
	}
	seconds := max(1, int(math.Ceil((1-limiter.Tokens())/float64(limiter.Limit()))))
	r.reply.Header().Set("Retry-After", strconv.Itoa(seconds))
	return refuse(http.StatusTooManyRequests, "past the limit of %d requests a minute; try again in %d s", limit.RequestsPerMinute, seconds)
}
