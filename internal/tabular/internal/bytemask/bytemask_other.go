//go:build !amd64 || purego

package bytemask

// Classify describes the first 64·len(blocks) bytes of text.
func Classify(blocks []Block, text []byte, separator byte) {
	classifyPortably(blocks, text, separator)
}
