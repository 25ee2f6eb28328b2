//go:build (amd64 || arm64) && !purego

package kernel

//go:noescape
func vectorTile(out *[Rows * Lanes]float32, panel, weights *float32, bias *[Rows]float32, depth int)

//go:noescape
func vectorGELU(rows *float32, count int, c *curve)

//go:noescape
func vectorSoftmax(panel *float32, rows int, c *curve)

func tile(out *[Rows * Lanes]float32, panel, weights []float32, bias *[Rows]float32) {
	if depth := len(panel) / Lanes; vectorised() && depth%2 == 0 {
		vectorTile(out, &panel[0], &weights[0], bias, depth)
	} else {
		plainTile(out, panel, weights, bias)
	}
}

func gelu(rows []float32, c *curve) {
	if vectorised() {
		vectorGELU(&rows[:Lanes][0], len(rows)/Lanes, c)
	} else {
		plainGELU(rows, c)
	}
}

func softmax(panel []float32, c *curve) {
	if vectorised() {
		vectorSoftmax(&panel[:Lanes][0], len(panel)/Lanes, c)
	} else {
		plainSoftmax(panel, c)
	}
}
