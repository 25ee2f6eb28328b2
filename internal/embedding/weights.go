package embedding

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/tidwall/gjson"
)

// affine is a linear map or a normalisation's scale, with its bias.
type affine struct{ weight, bias []float32 }

type layer struct {
	query, key, value, attended, attendedNorm affine
	widen, narrow, outNorm                    affine
}

// weights point into the mapped file.
type weights struct {
	words            int64 // where the file has the words' vectors
	positions, kinds []float32
	inNorm           affine
	layers           []layer
}

// readWeights takes a safetensors file whose checksum is known, so it does not doubt it.
func readWeights(file []byte) (w weights) {
	start := 8 + int64(binary.LittleEndian.Uint64(file))
	header := gjson.ParseBytes(file[8:start]).Map()
	place := func(name string) (from, to int64) {
		return start + header[name].Get("data_offsets.0").Int(), start + header[name].Get("data_offsets.1").Int()
	}
	tensor := func(name string) []float32 {
		from, to := place(name)
		return unsafe.Slice((*float32)(unsafe.Pointer(&file[from])), (to-from)/4)
	}
	both := func(name string) affine { return affine{tensor(name + ".weight"), tensor(name + ".bias")} }
	w.words, _ = place("embeddings.word_embeddings.weight")
	w.positions, w.kinds = tensor("embeddings.position_embeddings.weight"), tensor("embeddings.token_type_embeddings.weight")
	w.inNorm = both("embeddings.LayerNorm")
	for {
		in := fmt.Sprintf("encoder.layer.%d.", len(w.layers))
		if !header[in+"output.dense.bias"].Exists() {
			return w
		}
		w.layers = append(w.layers, layer{
			both(in + "attention.self.query"), both(in + "attention.self.key"), both(in + "attention.self.value"),
			both(in + "attention.output.dense"), both(in + "attention.output.LayerNorm"),
			both(in + "intermediate.dense"), both(in + "output.dense"), both(in + "output.LayerNorm"),
		})
	}
}
