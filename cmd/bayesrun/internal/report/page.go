package report

import (
	"strconv"
	"strings"
)

// page lays a document out for people. Its methods take plain text.
type page interface {
	// title opens the document, and heading a part of it.
	title(text string)
	heading(text string)
	note(text string)
	// warning is left out of a terminal's page, since the terminal shows standard error too.
	warning(text string)
	// beginGrid starts a table, which has a row of headings if the page needs one or headed is set.
	beginGrid(columns []column, headed bool)
	row(cells ...string)
	// gap stands for rows that were left out.
	gap(text string)
	endGrid()

	// room is how many items of a long list the page shows.
	room() int
	failure() error
}

// span is a half-open range of items.
type span struct{ first, end int }

// shorten returns the items of a list that fit in room: all of them and none, or its start and its end.
func shorten(items, room int) (head, tail span) {
	if items <= room {
		return span{0, items}, span{items, items}
	}
	return span{0, room / 2}, span{items - room/8, items}
}

// printList prints a grid with a row for each item that the page has room for.
func printList[Item any](p page, heading string, columns []column, items []Item, cells func(Item) []string) {
	if len(items) == 0 {
		return
	}
	p.heading(heading)
	p.beginGrid(columns, false)
	head, tail := shorten(len(items), p.room())
	for _, item := range items[:head.end] {
		p.row(cells(item)...)
	}
	if head.end < tail.first {
		p.gap(thousands(tail.first-head.end) + " more")
	}
	for _, item := range items[tail.first:] {
		p.row(cells(item)...)
	}
	p.endGrid()
}

// Count words a number of things, as in "1 row" and "12,573 rows".
func Count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return thousands(n) + " " + thing
}

func thousands(n int) string {
	text := strconv.Itoa(n)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// someNames joins names, or the first few of many.
func someNames(names []string) string {
	const most = 8
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:most-2], ", ") + " and " + thousands(len(names)-most+2) + " more"
}
