package lang

import "fmt"

// Count words a number of things for a message: "1 row", "2 rows".
func Count(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
