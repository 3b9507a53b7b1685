package tabular

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Lookalikes returns the pairs of labels that a person would take for one: those that differ only in letter case,
// width, spacing or a final stop, and fractions of the same value. The labels must be distinct.
func Lookalikes(labels []string) (pairs [][2]string) {
	// Of any such pair, at least one is not its own plain form, so most sets of labels need no map at all.
	var byPlain map[string]string
	var plainOnes []string
	for k, label := range labels {
		plain := plainLabel(label)
		switch first, found := byPlain[plain]; {
		case plain == label:
			plainOnes = append(plainOnes, label)
		case found:
			pairs = append(pairs, [2]string{first, label})
		case byPlain == nil:
			byPlain = make(map[string]string, len(labels)-k)
			fallthrough
		default:
			byPlain[plain] = label
		}
	}
	for _, label := range plainOnes {
		if other, found := byPlain[label]; found {
			pairs = append(pairs, [2]string{other, label})
		}
	}
	return pairs
}

func plainLabel(label string) string {
	if !strings.ContainsFunc(label, func(r rune) bool { return r <= ' ' || r == '.' || r > '~' }) {
		return strings.ToLower(label)
	}
	if value, ok := plainNumber([]byte(label), '.'); ok {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFKC.String(label))
	return strings.TrimRight(strings.Join(strings.Fields(visible), " "), ".。")
}
