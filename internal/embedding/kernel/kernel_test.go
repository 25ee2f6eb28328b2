package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// Each test holds this machine's kernel and the plain one to the definition, in float64.

func numbers(count int, spread float64) []float32 {
	random, all := rand.New(rand.NewPCG(uint64(count), 1)), make([]float32, count)
	for i := range all {
		all[i] = float32(random.NormFloat64() * spread)
	}
	return all
}

func near(t *testing.T, got float32, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance) {
		t.Fatalf("got %g, want %g", got, want)
	}
}

func TestLinear(t *testing.T) {
	const panels = 2
	for _, shape := range [][2]int{{6, 2}, {32, 18}, {7, 5}, {12, 384}} {
		rows, depth := shape[0], shape[1]
		in, weights, bias := numbers(panels*depth*Lanes, 1), numbers(rows*depth, 1), numbers(rows, 1)
		out, plain := make([]float32, panels*rows*Lanes), new([Rows * Lanes]float32)
		Linear(out, in, weights, bias)
		plainTile(plain, in[:depth*Lanes], weights, (*[Rows]float32)(bias))
		for i, got := range out {
			p, row := i/Lanes/rows, i/Lanes%rows
			want := float64(bias[row])
			for k := range depth {
				want += float64(weights[row*depth+k]) * float64(in[(p*depth+k)*Lanes+i%Lanes])
			}
			if near(t, got, want, 1e-4); i < len(plain) {
				near(t, plain[i], want, 1e-4)
			}
		}
	}
}

func TestGELU(t *testing.T) {
	in := numbers(99*Lanes, 6)
	for _, apply := range []func([]float32, *curve){gelu, plainGELU} {
		out := slices.Clone(in)
		apply(out, &normal)
		for i, x := range in {
			near(t, out[i], float64(x)*(1+math.Erf(float64(x)/math.Sqrt2))/2, 2e-4)
		}
	}
}

func TestSoftmax(t *testing.T) {
	for _, in := range [][]float32{numbers(Lanes, 1), numbers(7*Lanes, 1), numbers(256*Lanes, 4), numbers(9*Lanes, 100)} {
		var sums [Lanes]float64
		for i, x := range in {
			sums[i%Lanes] += math.Exp(float64(x))
		}
		for _, apply := range []func([]float32, *curve){softmax, plainSoftmax} {
			out := slices.Clone(in)
			apply(out, &exponential)
			for i, x := range in {
				near(t, out[i], math.Exp(float64(x))/sums[i%Lanes], 1e-5)
			}
		}
	}
}
