package embedding

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Packed is a text's vectors as they are stored. Each passage has the byte at which it starts (uint32),
// a scale (float32), and an int8 for each number. Damaged bytes give wrong answers, but no panic.
type Packed []byte

const (
	packedHead  = 8
	packedBytes = packedHead + Width
)

func (p Packed) with(start int, vector []float32) Packed {
	var scale float32
	for _, x := range vector {
		scale = max(scale, x/math.MaxInt8, -x/math.MaxInt8)
	}
	p = binary.LittleEndian.AppendUint32(p, uint32(start))
	p = binary.LittleEndian.AppendUint32(p, math.Float32bits(scale))
	for _, x := range vector {
		p = append(p, byte(int8(math.Round(float64(x/scale)))))
	}
	return p
}

// Passages is how many vectors there are.
func (p Packed) Passages() int { return len(p) / packedBytes }

func (p Packed) passage(i int) (start int, scale float32, numbers *[Width]byte) {
	p = p[i*packedBytes:]
	return int(binary.LittleEndian.Uint32(p)), math.Float32frombits(binary.LittleEndian.Uint32(p[4:])), (*[Width]byte)(p[packedHead:])
}

// Closest finds the passage that is most like a vector. The cosine is from 0 to 1.
func (p Packed) Closest(vector []float32) (cosine float64, start int) {
	for i := range p.Passages() {
		at, scale, numbers := p.passage(i)
		var a, b, c, d float32
		for k, v := 0, (*[Width]float32)(vector); k <= Width-4; k += 4 {
			a, b = a+v[k]*float32(int8(numbers[k])), b+v[k+1]*float32(int8(numbers[k+1]))
			c, d = c+v[k+2]*float32(int8(numbers[k+2])), d+v[k+3]*float32(int8(numbers[k+3]))
		}
		if product := float64(scale * (a + b + c + d)); product > cosine {
			cosine, start = min(product, 1), at
		}
	}
	return cosine, start
}

// Resembles reports whether two texts agree passage by passage, each to that cosine.
func (p Packed) Resembles(other Packed, cosine float32) bool {
	if len(p) != len(other) {
		return false
	}
	for i := range p.Passages() {
		_, scale, numbers := p.passage(i)
		_, otherScale, others := other.passage(i)
		sum := 0
		for k, x := range numbers {
			sum += int(int8(x)) * int(int8(others[k]))
		}
		if !(float32(sum)*scale*otherScale >= cosine) {
			return false
		}
	}
	return p.Passages() > 0
}

// Sketch is a bit for each number of a vector: its sign. That is enough to choose the vectors that are worth reading.
type Sketch [Width / 64]uint64

// Sketch gives that of a passage.
func (p Packed) Sketch(i int) Sketch {
	_, _, numbers := p.passage(i)
	return topBits(numbers)
}

func topBits(numbers *[Width]byte) (s Sketch) {
	for i := range Width / 8 {
		s[i/8] |= binary.LittleEndian.Uint64(numbers[8*i:]) & 0x8080808080808080 >> (i % 8)
	}
	return s
}

// Differences counts the signs that differ: the angle between the vectors, with Width for half a turn.
func (s *Sketch) Differences(other *Sketch) (count int) {
	for i := range s {
		count += bits.OnesCount64(s[i] ^ other[i])
	}
	return count
}

// Probe compares a whole vector with sketches. A wrong sign counts from 0 to 3, by the size of the vector's number.
type Probe struct{ signs, ones, twos Sketch }

// MaxDistance bounds Probe.Distance.
const MaxDistance = 3 * Width

// NewProbe takes a vector of length 1.
func NewProbe(vector []float32) *Probe {
	step := 0.7 / math.Sqrt(Width)
	var signs, ones, twos [Width]byte
	for i, x := range vector {
		weight := byte(min(math.Round(math.Abs(float64(x))/step), 3))
		signs[i], ones[i], twos[i] = byte(math.Float32bits(x)>>24), weight<<7, weight<<6
	}
	return &Probe{topBits(&signs), topBits(&ones), topBits(&twos)}
}

// Distance falls as the cosine rises.
func (p *Probe) Distance(s *Sketch) (distance int) {
	for i := range s {
		wrong := s[i] ^ p.signs[i]
		distance += bits.OnesCount64(wrong&p.ones[i]) + 2*bits.OnesCount64(wrong&p.twos[i])
	}
	return distance
}
