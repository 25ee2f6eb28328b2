package embedding

import (
	"math"
	"slices"

	"github.com/pantheon/pantheon/internal/embedding/kernel"
)

// The shape of the model.
const (
	// Width is the length of a vector.
	Width     = 384
	headWidth = 32
	wideWidth = 4 * Width
)

const (
	lanes = kernel.Lanes
	panel = Width * lanes
	// batch is as many panels as stay in a core's cache while the weights pass by.
	batch = 4 * panel
)

// pass is one text on its way through the layers. Its buffers serve the next one too.
type pass struct {
	tokens           int
	x, q, k, v       []float32 // panels of Width rows
	wide             []float32
	keys, values     []float32 // one head's, laid out as weights
	scores, zeroBias []float32
}

func (p *pass) begin(tokens int) {
	size := (tokens + lanes - 1) / lanes * panel
	for _, buffer := range []*[]float32{&p.x, &p.q, &p.k, &p.v} {
		*buffer = slices.Grow((*buffer)[:0], size)[:size]
	}
	if p.tokens = tokens; p.wide == nil {
		const most = maxTokens + kernel.Rows
		p.wide, p.scores, p.zeroBias = make([]float32, batch/Width*wideWidth), make([]float32, most*lanes), make([]float32, most)
		p.keys, p.values = make([]float32, most*headWidth), make([]float32, most*headWidth)
	}
	clear(p.x)
}

// at is where the panels have a token's first feature. The next is lanes further on.
func at(token int) int { return token/lanes*panel + token%lanes }

// run takes the embedded tokens in x, and returns the mean of what they become, at unit length.
func (p *pass) run(w *weights) []float32 {
	clear(p.q)
	w.inNorm.addAndNormalise(p.x, p.q)
	for i := range w.layers {
		l := &w.layers[i]
		for from := 0; from < len(p.x); from += batch {
			x := p.x[from:min(from+batch, len(p.x))]
			l.query.apply(p.q[from:], x)
			l.key.apply(p.k[from:], x)
			l.value.apply(p.v[from:], x)
		}
		for first := 0; first < Width; first += headWidth {
			p.attend(first * lanes)
		}
		for from := 0; from < len(p.x); from += batch {
			x := p.x[from:min(from+batch, len(p.x))]
			wide := p.wide[:len(x)/Width*wideWidth]
			l.attended.apply(p.k, p.q[from:][:len(x)])
			l.attendedNorm.addAndNormalise(x, p.k)
			l.widen.apply(wide, x)
			kernel.GELU(wide)
			l.narrow.apply(p.k, wide)
			l.outNorm.addAndNormalise(x, p.k)
		}
	}
	mean, squares := make([]float32, Width), float32(0)
	for i := range mean {
		for token := range p.tokens {
			mean[i] += p.x[at(token)+i*lanes]
		}
		squares += mean[i] * mean[i]
	}
	for i := range mean {
		mean[i] /= float32(math.Sqrt(float64(squares)))
	}
	return mean
}

func (a affine) apply(out, in []float32) { kernel.Linear(out, in, a.weight, a.bias) }

// attend replaces the queries of the head that starts at an offset in each panel with what they attend to.
func (p *pass) attend(head int) {
	padded := (p.tokens + kernel.Rows - 1) / kernel.Rows * kernel.Rows
	keys, values, scores := p.keys[:padded*headWidth], p.values[:padded*headWidth], p.scores[:padded*lanes]
	clear(keys)
	clear(values)
	scale := float32(1 / math.Sqrt(headWidth))
	for token := range p.tokens {
		k, v, key := p.k[at(token)+head:], p.v[at(token)+head:], keys[token*headWidth:][:headWidth]
		for i := range key {
			key[i], values[i*padded+token] = k[i*lanes]*scale, v[i*lanes]
		}
	}
	for from := head; from < len(p.q); from += panel {
		queries := p.q[from:][:headWidth*lanes]
		kernel.Linear(scores, queries, keys, p.zeroBias[:padded])
		kernel.Softmax(scores[:p.tokens*lanes])
		kernel.Linear(queries, scores, values, p.zeroBias[:headWidth])
	}
}

// addAndNormalise sets x to the layer norm of x + more.
func (a affine) addAndNormalise(x, more []float32) {
	for ; len(x) > 0; x, more = x[panel:], more[panel:] {
		x, more := (*[panel]float32)(x), (*[panel]float32)(more)
		var mean, scale [lanes]float32
		for lane := range lanes {
			var sum, squares float32
			for i := lane; i < panel; i += lanes {
				y := x[i] + more[i]
				x[i], sum, squares = y, sum+y, squares+y*y
			}
			mean[lane] = sum / Width
			scale[lane] = float32(1 / math.Sqrt(float64(max(squares/Width-mean[lane]*mean[lane], 0))+1e-12))
		}
		for i, weight := range a.weight {
			row, bias := (*[lanes]float32)(x[i*lanes:]), a.bias[i]
			for lane := range row {
				row[lane] = (row[lane]-mean[lane])*scale[lane]*weight + bias
			}
		}
	}
}
