package dist

import "slices"

// These are the questions that the compiler, the rules and the runtime ask of a family. Each is answered from
// its traits, so nothing depends on its name.

// IsNormal reports whether the family draws one Normal number, whose mean and variance are its Params.
func (f *Family) IsNormal() bool { return f.Rank == 0 && f.NormalIn == "x" }

// IsLogNormal reports whether the log of the family's draw is a Normal number.
func (f *Family) IsLogNormal() bool { return f.Rank == 0 && f.NormalIn == "log(x)" }

// DrawsNormalVector reports whether the family is an MvNormal, or one such as a GPrior whose covariance is Designed.
func (f *Family) DrawsNormalVector() bool { return f.IsMvNormal() || f.Designed }

// IsMvNormal reports whether the family draws a Normal vector, whose mean and covariance are its Params.
func (f *Family) IsMvNormal() bool { return f.Rank == 1 && f.NormalIn == "x" && !f.Designed }

// DrawsCategory reports whether the family draws one of several categories.
func (f *Family) DrawsCategory() bool { return f.OverCategories && f.Rank == 0 }

// DrawsByCategory reports whether the family draws a count or a share for each of several categories.
func (f *Family) DrawsByCategory() bool { return f.OverCategories && f.Rank == 1 }

// DrawsShares reports whether the family draws probabilities that sum to 1.
func (f *Family) DrawsShares() bool { return f.DrawsByCategory() && !f.Discrete }

// DrawsCovariance reports whether the family draws a matrix whose inverse is a Wishart.
func (f *Family) DrawsCovariance() bool { return f.Rank == 2 && f.Inverted }

// DrawsPrecision reports whether the family draws a Wishart matrix.
func (f *Family) DrawsPrecision() bool { return f.Rank == 2 && !f.Inverted }

// Constrained reports whether arguments that each lie in their domain can still be invalid together.
func (f *Family) Constrained() bool {
	isParam := func(end string) bool {
		return slices.ContainsFunc(f.Params, func(param Param) bool { return param.Name == end })
	}
	return len(f.Conditions) > 0 || isParam(f.Lower) && isParam(f.Upper)
}

// Predictive returns the distribution of a draw whose parameter number random has the distribution over, and
// whose others are params. It returns nil where the family has no formula for that.
func (f *Family) Predictive(params []float64, random int, over Dist) Dist {
	if averaged := f.Params[random].Averaged; averaged != nil {
		return averaged(params, over)
	}
	return nil
}

// averagedOver returns a parameter whose predictive has a formula where it has a distribution of the type D.
func averagedOver[D Dist](param Param, predictive func(params []float64, over D) Dist) Param {
	param.Averaged = func(params []float64, over Dist) Dist {
		if over, ok := over.(D); ok {
			return predictive(params, over)
		}
		return nil
	}
	return param
}
