package memories

import (
	"cmp"
	"math"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// The ChromaDB generation's fields are members of the metadata, under their old names.
const (
	CategoryField   = "category"
	AgentField      = "agent"
	SessionField    = "session_id"
	ImportanceField = "importance"
	linksField      = "links"
)

const (
	defaultImportance = 0.5
	freshnessHalfLife = 30 // days
)

func (m Metadata) get(field string) gjson.Result { return gjson.Get(string(m), field) }

// With sets a member. Metadata that is not an object becomes the member "metadata" of one.
func (m Metadata) With(field string, value any) Metadata {
	text := cmp.Or(string(m), "{}")
	// sjson fails only on a bad path, and ours are plain names.
	if !Metadata(text).valid() {
		text, _ = sjson.Set("{}", "metadata", text)
	} else if !gjson.Parse(text).IsObject() {
		text, _ = sjson.SetRaw("{}", "metadata", text)
	}
	text, _ = sjson.Set(text, field, value)
	return Metadata(text)
}

// Category is what kind of memory this is.
func (e Entry) Category() string { return cmp.Or(e.Metadata.get(CategoryField).String(), "memory") }

// Agent is who stored it.
func (e Entry) Agent() string { return cmp.Or(e.Metadata.get(AgentField).String(), "unknown") }

// Session is the session that it was stored for.
func (e Entry) Session() string { return cmp.Or(e.Metadata.get(SessionField).String(), "default") }

// Importance is from 0 to 1.
func (e Entry) Importance() float64 {
	if value := e.Metadata.get(ImportanceField); value.Type == gjson.Number {
		return min(max(value.Num, 0), 1)
	}
	return defaultImportance
}

// Freshness starts at 1 and halves every 30 days.
func (e Entry) Freshness(now time.Time) float64 { return e.decay(now, freshnessHalfLife) }

func (e Entry) decay(now time.Time, halfLifeDays float64) float64 {
	return math.Exp2(-e.Age(now).Hours() / 24 / halfLifeDays)
}

// Age is the time since the entry was created.
func (e Entry) Age(now time.Time) time.Duration { return max(now.Sub(ParseTime(e.CreatedAt)), 0) }
