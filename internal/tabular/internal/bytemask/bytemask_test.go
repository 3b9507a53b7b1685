package bytemask

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMasksMatchTheBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	// The neighbours of each mark, and the marks with the high bit set, catch carries between bytes.
	const alphabet = ",;\t\"\r\n-+#!\x0c\x0b\x00\x01\xac\xa2\x8d\x8a\xff1"
	for count := range 40 {
		text := make([]byte, count*BlockBytes)
		separator := alphabet[count%3]
		want := make([]Block, count)
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
			block := &want[i/BlockBytes]
			masks := map[byte]*uint64{separator: &block.Separators, '"': &block.Quotes, '\r': &block.Returns, '\n': &block.Feeds}
			if mask := masks[text[i]]; mask != nil {
				*mask |= 1 << (i % BlockBytes)
			}
		}
		for _, classify := range []func([]Block, []byte, byte){Classify, classifyPortably} {
			got := make([]Block, count)
			if classify(got, text, separator); !slices.Equal(got, want) {
				t.Fatalf("%q: got %x, want %x", text, got, want)
			}
		}
	}
}
