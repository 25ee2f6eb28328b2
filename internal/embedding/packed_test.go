package embedding

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

// near returns a vector of length 1 that has about that cosine with another, or with nil any.
func near(random *rand.Rand, other []float32, cosine float64) []float32 {
	vector, squares := make([]float32, Width), 0.0
	for i := range vector {
		if vector[i] = float32(random.NormFloat64() * math.Sqrt((1-cosine*cosine)/Width)); other != nil {
			vector[i] += float32(cosine) * other[i]
		}
		squares += float64(vector[i] * vector[i])
	}
	for i := range vector {
		vector[i] /= float32(math.Sqrt(squares))
	}
	return vector
}

func TestPackedVectorsKeepTheirCosinesAndSketchesTheirOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		query, previous := near(random, nil, 0), MaxDistance
		var packed Packed
		for i, about := range []float64{0, 0.45, 0.9} {
			vector, want := near(random, query, about), 0.0
			for k, x := range vector {
				want += float64(x * query[k])
			}
			packed = packed.with(10*i, vector)
			if cosine, start := packed.Closest(query); math.Abs(cosine-max(want, 0)) > 0.002 || start != 10*i {
				t.Fatalf("got %f at %d, want %f at %d", cosine, start, want, 10*i)
			}
			if got := (Packed{}).with(0, vector).Resembles(Packed{}.with(0, query), 0.85); got != (want > 0.85) {
				t.Fatalf("at %f, Resembles is %v", want, got)
			}
			distance := NewProbe(query).Distance(new(packed.Sketch(i)))
			if distance >= previous {
				t.Fatalf("a closer vector is at %d, after %d", distance, previous)
			}
			previous = distance
		}
	}
}

func TestPassagesLeaveNothingOut(t *testing.T) {
	v := vocabulary{}
	for _, text := range append(samples, strings.Repeat("数据库", 400), strings.Repeat("-", 3000), strings.Repeat("a\n", 500), strings.Repeat("\xff a", 500)) {
		starts := append(v.passageStarts(text), len(text))
		for i := range starts[1:] {
			passage := text[starts[i]:starts[i+1]]
			if starts[0] != 0 || len(v.tokens(passage)) == maxTokens || utf8.ValidString(text) && !utf8.ValidString(passage) {
				t.Errorf("%.20q has the passage %q", text, passage)
			}
		}
	}
}
