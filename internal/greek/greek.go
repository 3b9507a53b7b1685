// Package greek turns Greek letters into their names, and back.
package greek

import (
	"slices"
	"strings"
)

// alphabet returns the Greek letters that differ from Latin ones, and their names in the same order.
func alphabet() (letters, names []string) {
	return strings.Split("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", ""), strings.Fields(
		"alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi " +
			"psi omega " +
			"Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega")
}

// Name returns the name of a Greek letter, or "" for any other text.
func Name(letter string) string {
	letters, names := alphabet()
	if at := slices.Index(letters, letter); at >= 0 {
		return names[at]
	}
	return ""
}

// Letter returns the letter that a name such as theta spells, or "" for any other text.
func Letter(name string) string {
	letters, names := alphabet()
	if at := slices.Index(names, name); at >= 0 {
		return letters[at]
	}
	return ""
}
