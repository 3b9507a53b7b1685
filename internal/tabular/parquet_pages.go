package tabular

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// maxPageBytes is the most that one page may unpack to. Writers aim at about 1 MiB.
const maxPageBytes = 512 << 20

// dataPage is a page of values, as its header describes it.
type dataPage struct {
	header format.PageHeader
	column *format.ColumnMetaData
	body   *io.SectionReader
}

// listPages compares the sizes that a column's pages state with those of the column. The library
// allocates whatever a page states, and running out of memory cannot be recovered from.
func listPages(s *source, column *format.ColumnMetaData) (pages []dataPage, _ *Error) {
	at := column.DataPageOffset
	if column.DictionaryPageOffset != 0 {
		at = column.DictionaryPageOffset
	}
	end := min(s.size, at+column.TotalCompressedSize)
	for valuesLeft := column.NumValues; valuesLeft > 0; {
		header, size, err := readPageHeader(io.NewSectionReader(s.at, at, max(0, end-at)))
		if err != nil {
			return nil, damagedParquet(err)
		}
		// A page has one of these headers, or neither.
		values := int64(header.DataPageHeader.V.NumValues) + int64(header.DataPageHeaderV2.V.NumValues)
		entries, unpacked := int64(header.DictionaryPageHeader.V.NumValues), int64(header.UncompressedPageSize)
		at, valuesLeft = at+size+int64(header.CompressedPageSize), valuesLeft-values
		if header.CompressedPageSize < 0 || at > end || values < 0 || valuesLeft < 0 || entries > 8*unpacked+1 {
			return nil, damagedParquet("a page is larger than its column")
		}
		const bytesPerValue = 8
		if max(unpacked, bytesPerValue*values) > maxPageBytes {
			return nil, fault("Save the file again, with smaller row groups.",
				"a page unpacks to more than the limit of %d MiB", maxPageBytes>>20)
		}
		if packed := int64(header.CompressedPageSize); header.Type != format.DictionaryPage {
			pages = append(pages, dataPage{header, column, io.NewSectionReader(s.at, at-packed, packed)})
		}
	}
	return pages, nil
}

// onlyNulls counts the rows of a version 2 page that stores nothing but the levels that mark them as null.
func (p *dataPage) onlyNulls() (rows int, ok bool) {
	h := p.header.DataPageHeaderV2
	levels := h.V.DefinitionLevelsByteLength + h.V.RepetitionLevelsByteLength
	return int(h.V.NumValues), h.Valid && h.V.NumNulls == h.V.NumValues && p.header.CompressedPageSize == levels
}

// hasShortDeltas reports whether the page stores 32-bit integers by their differences.
func (p *dataPage) hasShortDeltas() bool {
	encodings := [...]format.Encoding{p.header.DataPageHeader.V.Encoding, p.header.DataPageHeaderV2.V.Encoding}
	return p.column.Type == format.Int32 && slices.Contains(encodings[:], format.DeltaBinaryPacked)
}

// decodeShortDeltas decodes such a page in 64 bits. DuckDB gives a difference up to 33, which the library's
// decoder for 32 takes without a word, and gets wrong. Both ways agree on the low 32 bits of any other page.
func (p *dataPage) decodeShortDeltas(isOptional bool) (values encoding.Values, err error) {
	stored, err := io.ReadAll(p.body)
	if err != nil {
		return values, err
	}
	// Version 2 keeps its levels outside what is packed. Version 1 has them inside, after their length.
	v2 := p.header.DataPageHeaderV2
	stored = stored[v2.V.DefinitionLevelsByteLength+v2.V.RepetitionLevelsByteLength:]
	if !v2.V.IsCompressed.Valid || v2.V.IsCompressed.V {
		if stored, err = parquet.LookupCompressionCodec(p.column.Codec).Decode(nil, stored); err != nil {
			return values, err
		}
	}
	if isOptional && !v2.Valid {
		stored = stored[4+binary.LittleEndian.Uint32(stored):]
	}
	long, err := parquet.DeltaBinaryPacked.DecodeInt64(nil, stored)
	short := make([]int32, len(long))
	for i, value := range long {
		short[i] = int32(value)
	}
	return encoding.Int32Values(short), err
}

// readPageHeader also returns the header's size, which is small unless it quotes long text as a minimum or maximum.
func readPageHeader(pages *io.SectionReader) (header format.PageHeader, size int64, err error) {
	for window := int64(256); ; window *= 16 {
		start := make([]byte, min(window, pages.Size()))
		if _, err := pages.ReadAt(start, 0); err != nil {
			return header, 0, err
		}
		reader := new(thrift.CompactProtocol).NewReaderFromBytes(start)
		header = format.PageHeader{}
		if err := thrift.NewDecoder(reader).Decode(&header); err == nil || window >= min(pages.Size(), maxRowBytes) {
			return header, int64(reader.BytesRead()), err
		}
	}
}
