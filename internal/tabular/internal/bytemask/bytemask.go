// Package bytemask finds the punctuation of delimited text, 64 bytes at a time.
package bytemask

import "encoding/binary"

// BlockBytes is the length of text that one Block describes.
const BlockBytes = 64

// Block has bit i of a mask set if byte i is of that kind.
type Block struct{ Separators, Quotes, Returns, Feeds uint64 }

func classifyPortably(blocks []Block, text []byte, separator byte) {
	for b := range blocks {
		var block Block
		bytes := (*[BlockBytes]byte)(text[b*BlockBytes:])
		for i := 0; i < BlockBytes; i += 8 {
			word := binary.LittleEndian.Uint64(bytes[i:])
			block.Separators |= matches(word, separator) << i
			block.Quotes |= matches(word, '"') << i
			block.Returns |= matches(word, '\r') << i
			block.Feeds |= matches(word, '\n') << i
		}
		blocks[b] = block
	}
}

// matches has a bit for each of the word's eight bytes, set if that equals c.
func matches(word uint64, c byte) uint64 {
	const ones, lows, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	word ^= ones * uint64(c)
	return ^(word&lows + lows | word | lows) * gather >> 56
}
