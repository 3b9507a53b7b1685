//go:build !purego

package bytemask

import "golang.org/x/sys/cpu"

// Classify describes the first 64·len(blocks) bytes of text.
func Classify(blocks []Block, text []byte, separator byte) {
	if cpu.X86.HasAVX2 {
		classifyAVX2(blocks, text[:len(blocks)*BlockBytes], separator)
	} else {
		classifyPortably(blocks, text, separator)
	}
}

//go:noescape
func classifyAVX2(blocks []Block, text []byte, separator byte)
