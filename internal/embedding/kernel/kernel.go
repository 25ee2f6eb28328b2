// Package kernel is the arithmetic of the encoder, in AVX2, NEON and plain Go.
//
// Numbers come in panels: a row for each feature, a lane for each of 16 tokens. So a vector
// register runs across tokens, and weights are read one at a time, just as their file has them.
package kernel

// Lanes is the width of a panel.
const Lanes = 16

// Rows is how many rows of a result are computed at once.
const Rows = 6

// Linear sets each panel of out to weights × the panel of in, plus bias. There is a row of
// weights for each bias, at least Rows of them. An even length is quicker.
func Linear(out, in, weights, bias []float32) {
	rows, depth := len(bias), len(weights)/len(bias)
	panels := len(in) / (depth * Lanes)
	for row := 0; row < rows; row += Rows {
		row := min(row, rows-Rows) // the last tile may overlap the one before
		for p := range panels {
			tile((*[Rows * Lanes]float32)(out[(p*rows+row)*Lanes:]), in[p*depth*Lanes:][:depth*Lanes], weights[row*depth:][:Rows*depth], (*[Rows]float32)(bias[row:]))
		}
	}
}

func plainTile(out *[Rows * Lanes]float32, panel, weights []float32, bias *[Rows]float32) {
	depth := len(panel) / Lanes
	for row := 0; row < Rows; row += 2 {
		upper, lower := weights[row*depth:][:depth], weights[(row+1)*depth:][:depth]
		for lane := 0; lane < Lanes; lane += 4 {
			a0, a1, a2, a3 := bias[row], bias[row], bias[row], bias[row]
			b0, b1, b2, b3 := bias[row+1], bias[row+1], bias[row+1], bias[row+1]
			for k, a := range upper {
				x, b := (*[4]float32)(panel[k*Lanes+lane:]), lower[k]
				a0, a1, a2, a3 = a0+a*x[0], a1+a*x[1], a2+a*x[2], a3+a*x[3]
				b0, b1, b2, b3 = b0+b*x[0], b1+b*x[1], b2+b*x[2], b3+b*x[3]
			}
			*(*[4]float32)(out[row*Lanes+lane:]) = [4]float32{a0, a1, a2, a3}
			*(*[4]float32)(out[(row+1)*Lanes+lane:]) = [4]float32{b0, b1, b2, b3}
		}
	}
}

// curve is a polynomial, highest power first, and the constants that go with it. The assembly knows this layout.
type curve struct {
	terms        [8]float32
	low, high, k float32
}

func (c *curve) at(x float32) (y float32) {
	for _, term := range &c.terms {
		y = y*x + term
	}
	return y
}

// normal gives the normal distribution as k + x·P(x²), by least squares between low and high. GELU is then right to 0.00013.
var normal = curve{[8]float32{-1.42727996e-09, 1.12877262e-07, -3.89790777e-06, 7.82977167e-05, -0.00103342225, 0.00961766519, -0.0661091076, 0.398820696}, -4, 4, 0.5}

// exponential gives e^x as P(k·x) squared five times, for x from low to high.
var exponential = curve{[8]float32{1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 1.0 / 2, 1, 1}, -24, 0, 1.0 / 32}

// GELU applies the activation to whole rows.
func GELU(rows []float32) { gelu(rows, &normal) }

func plainGELU(rows []float32, c *curve) {
	for i, x := range rows {
		held := min(max(x, c.low), c.high)
		rows[i] = x * (c.k + held*c.at(held*held))
	}
}

// Softmax turns each lane of a panel into shares that add up to 1.
func Softmax(panel []float32) { softmax(panel, &exponential) }

func plainSoftmax(panel []float32, c *curve) {
	var sum [Lanes]float32
	top := [Lanes]float32(panel)
	for i, x := range panel {
		top[i%Lanes] = max(top[i%Lanes], x)
	}
	for i, x := range panel {
		y := c.at(max(x-top[i%Lanes], c.low) * c.k)
		for range 5 {
			y *= y
		}
		panel[i] = y
		sum[i%Lanes] += y
	}
	for i := range panel {
		panel[i] /= sum[i%Lanes]
	}
}
