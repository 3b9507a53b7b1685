package calendar

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
)

// ides is 15 March 2026, a Sunday: 56 years with 14 leap days, then January, February and 14 days.
const ides = 56*365 + 14 + 31 + 28 + 14

func TestSpellings(t *testing.T) {
	for want, texts := range map[float64]string{
		ides: "2026-03-15|2026/3/15|2026.03.15|2026年3月15日|15/03/2026|3/15/2026|15.3.2026|15-Mar-2026|15MAR2026|" +
			"March 15, 2026|Sun, 15 Mar 2026|Sunday, March 15th, 2026|2026-03-15T00:00:00.000|3/15/2026 12:00 AM",
		ides + 0.75: "2026-03-15 18:00|2026-03-15T18:00:00Z|15MAR2026:18:00:00|3/15/2026 6:00:00 PM|" +
			"2026-03-15 19:00:00+01|2026-03-15T12:30:00-05:30|2026-03-16 03:00:00 +0900|2026-03-15 18:00:00 UTC",
		ides - 14:           "2026-03|Mar 2026|03/2026",
		-1:                  "1969-12-31|-1 days",
		0.5:                 "12:00|12:00:00 PM|0 days 12:00:00",
		1.5:                 "36:00:00|P1DT12H0M0S|PT36H|1 day 12:00:00",
		-0.25:               "-1 days +18:00:00|P-1DT18H0M0S",
		1.5 / SecondsPerDay: "00:00:01.5",
	} {
		for text := range strings.SplitSeq(texts, "|") {
			if got, err := Days(text); err != nil || got != want {
				t.Errorf("%s: got %v, %v; want %v", text, got, err, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, texts := range map[error]string{
		ErrNotDate: "|2026|20260315|2026.03|March|1-2|45:10|-02:00:00|2026-03-15 25:00|2026-03-15 10:00 CST|" +
			"1-2-3-2026|Mar 1 2 2026|15 März 2026|192.168.1.1|13:00 PM|Mar-26|P3D|PT0|P1MT1H|PTSD",
		ErrNoSuchDay: "2026-02-29|2026-13-01|31/04/2026|0000-00-00|2026-00",
		ErrShortYear: "3/15/26|15-Mar-26",
		errAmbiguous: "03/04/2026|1.2.2026 10:00",
	} {
		for text := range strings.SplitSeq(texts, "|") {
			if got, err := Days(text); !errors.Is(err, want) {
				t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
			}
		}
	}
}

func TestAColumnSettlesTheOrder(t *testing.T) {
	for _, c := range []struct {
		texts string
		want  []float64
		err   error
	}{
		{"03/03/2026|04/03/2026|15/03/2026", []float64{ides - 12, ides - 11, ides}, nil},
		{"03/04/2026|03/15/2026", []float64{ides - 11, ides}, nil},
		{"03/03/2026|03/04/2026", []float64{ides - 12}, errAmbiguous},
		{"15/03/2026|03/16/2026", []float64{ides}, errMixed},
		{"2026-03-15|12:30", []float64{ides}, errUnlike},
	} {
		texts := strings.Split(c.texts, "|")
		if got, err := ColumnOf(texts).AllDays(texts); !slices.Equal(got, c.want) || !errors.Is(err, c.err) {
			t.Errorf("%s: got %v, %v; want %v, %v", c.texts, got, err, c.want, c.err)
		}
	}
}

func TestParts(t *testing.T) {
	for days, want := range map[float64][3]float64{
		ides: {7, 3, 2026}, ides + 0.9999999: {7, 3, 2026}, ides + 1: {1, 3, 2026}, -0.5: {3, 12, 1969},
	} {
		if got := [3]float64{Weekday(days), Month(days), Year(days)}; got != want {
			t.Errorf("day %v: got %v, want %v", days, got, want)
		}
	}
	if got := Year(20260315); !math.IsNaN(got) {
		t.Errorf("the number 20260315 has the year %v", got)
	}
}
