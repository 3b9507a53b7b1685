package dist

import "github.com/bayesrun/bayesrun/internal/tail"

// Tails has the Lower and the Upper Tail of a distribution, which decide the moments that exist for functions of it.
type Tails = tail.Tails

// Tail describes one end, by the fields Power and Rate.
//
// At an infinite end, P(|X| > t) falls like t^-Power, with Power +Inf if it is lighter than any power,
// and like exp(-Rate*t), with Rate 0 if it is heavier than any exponential and +Inf if lighter.
//
// At a finite end, the probability within e of the end falls like e^Power, so an atom has Power 0.
// Rate is +Inf.
type Tail = tail.Tail

// TailsOf is exact for a distribution with the method Ends, or Tails() Tails. For others it reads the slope of LogProb.
func TailsOf(d Dist) Tails {
	if known, ok := d.(interface{ Tails() Tails }); ok {
		return known.Tails()
	}
	lower, upper := endsOf(d)
	s := d.Support()
	return Tails{Lower: lower.Tail(s.Lower), Upper: upper.Tail(s.Upper)}
}

func endsOf(d Dist) (lower, upper End) {
	if known, ok := d.(ender); ok {
		return known.Ends()
	}
	s := d.Support()
	centre, width := d.Quantile(0.5), d.UpperQuantile(0.25)-d.Quantile(0.25)
	return tail.Read(d.LogProb, s, false, centre, width).End, tail.Read(d.LogProb, s, true, centre, width).End
}
