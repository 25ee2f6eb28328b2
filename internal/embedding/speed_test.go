//go:build unix

package embedding

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// processorSeconds hardly changes with other work on the machine.
func processorSeconds() float64 {
	var usage syscall.Rusage
	must(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

// BenchmarkBesideONNXRuntime takes turns with it on one thread each, and reports medians of processor time.
// Ours includes tokenizing and pooling.
func BenchmarkBesideONNXRuntime(b *testing.B) {
	m, peer := realModel(b), reference(b, "time", setting(b, "PANTHEON_BENCH_ONNX", "onnx/model.onnx of Xenova/all-MiniLM-L6-v2"))
	in, out := must(peer.StdinPipe()), must(peer.StdoutPipe())
	must(0, peer.Start())
	defer func() { _, _ = in.Close(), peer.Wait() }()
	for _, tokens := range []int{8, 16, 17, 33, 64, 128, 256} {
		b.Run(fmt.Sprint(tokens, "-tokens"), func(b *testing.B) {
			text := strings.Repeat("word ", tokens-2)
			var ours, theirs []float64
			for b.Loop() {
				start, seconds := processorSeconds(), 0.0
				must(m.Embed(text))
				ours = append(ours, processorSeconds()-start)
				must(0, json.NewEncoder(in).Encode(m.vocabulary.tokens(text)))
				must(fmt.Fscanln(out, &seconds))
				theirs = append(theirs, seconds)
			}
			median := func(all []float64) float64 { return 1000 * slices.Sorted(slices.Values(all))[len(all)/2] }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "ms")
			b.ReportMetric(median(theirs), "onnx-ms")
			b.ReportMetric(median(ours)/median(theirs), "ratio")
		})
	}
}
