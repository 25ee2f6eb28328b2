//go:build !(amd64 || arm64) || purego

package kernel

func tile(out *[Rows * Lanes]float32, panel, weights []float32, bias *[Rows]float32) {
	plainTile(out, panel, weights, bias)
}

func gelu(rows []float32, c *curve) { plainGELU(rows, c) }

func softmax(panel []float32, c *curve) { plainSoftmax(panel, c) }
