package dist

import "slices"

// Lookup returns the built-in family with the given name, or nil.
func Lookup(name string) *Family { return Find(Families(), name) }

// Find returns the last of some families that has the given name, or nil.
func Find(families []*Family, name string) *Family {
	for _, family := range slices.Backward(families) {
		if family.Name == name {
			return family
		}
	}
	return nil
}
