package vision

import (
	"encoding/base64"
	"testing"
	"testing/iotest"
)

func TestAnImageIsEncodedAlikeInPiecesOfAnySize(t *testing.T) {
	var data []byte
	for i := range 50 {
		if err := iotest.TestReader(&base64Reader{data: data}, base64.StdEncoding.AppendEncode(nil, data)); err != nil {
			t.Fatalf("%d bytes: %v", i, err)
		}
		data = append(data, byte(37*i))
	}
}
