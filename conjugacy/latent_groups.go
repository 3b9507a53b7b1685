package conjugacy

import (
	"cmp"
	"slices"

	"github.com/bayesrun/bayesrun/compiler/eval"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/linalg"
)

// LatentGroups is a Latent whose numbers fall into small groups that share no cell. Given the held values, any of
// them can then be solved without the others. It is safe for concurrent use.
type LatentGroups struct {
	// Effects counts those of the largest group, or is 1 where the groups are Nested.
	Effects int
	// Nested says that a group is one hub with any number of effects below it, which share a cell only with the hub.
	Nested bool

	latent  *Latent
	whole   *gaussianSystem
	hubs    *expr.Variable // or nil
	groupOf []int32        // each latent number's, or −1 for a fixed one
	members byGroup
	cells   map[*Site]byGroup
}

// byGroup is some places, sorted by their groups.
type byGroup struct{ places, starts []int32 }

// sortByGroup is a counting sort. A group of −1 leaves its place out.
func sortByGroup(groups []int32, count int) byGroup {
	starts := make([]int32, count+1)
	for _, group := range groups {
		starts[group+1]++
	}
	starts[0] = 0
	for group := range count {
		starts[group+1] += starts[group]
	}
	sorted, next := byGroup{make([]int32, starts[count]), starts}, slices.Clone(starts)
	for place, group := range groups {
		if group >= 0 {
			sorted.places[next[group]] = int32(place)
			next[group]++
		}
	}
	return sorted
}

func (b byGroup) of(groups ...int32) (places []int32) {
	for _, group := range groups {
		places = append(places, b.places[b.starts[group]:b.starts[group+1]]...)
	}
	return places
}

// Groups returns nil unless every group has at most some number of effects, or they are Nested.
func (l *Latent) Groups(env Env, mostEffects int) *LatentGroups {
	if slices.ContainsFunc(l.Sites, func(site *Site) bool {
		return site.Whole() != site || site.Event != nil && site.Event.Value > float64(mostEffects)
	}) {
		return nil
	}
	s := l.withRows(l.match.layOut(env))
	if s.system.bindSites() != nil {
		return nil
	}
	blocks := map[*Site]linalg.Block{}
	for _, b := range s.system.blocks {
		blocks[b.Site] = b.Block
	}
	for k, b := range s.rows {
		b.dense = false
		blocks[l.Rows[k].Site] = b.shape(0)
	}
	g := &LatentGroups{latent: l, whole: l.match.layOut(env), cells: map[*Site]byGroup{}}
	count := g.link(blocks)
	g.members = sortByGroup(g.groupOf, count)
	for group := range count {
		g.Effects = max(g.Effects, int(g.members.starts[group+1]-g.members.starts[group]))
	}
	if g.Effects > mostEffects {
		if g.Effects, g.Nested = 1, g.findHubs(blocks); !g.Nested {
			return nil
		}
	}
	for site, b := range blocks {
		groups := make([]int32, b.Cells) // a cell with only fixed effects goes with the first group
		eachFree(b, func(cell int, unknown int32) { groups[cell] = g.groupOf[unknown] })
		g.cells[site] = sortByGroup(groups, count)
	}
	return g
}

func eachFree(b linalg.Block, visit func(cell int, unknown int32)) {
	for cell := range b.Cells {
		for _, term := range b.Terms {
			if unknown := eval.At(term.Unknown, cell); unknown >= 0 {
				visit(cell, unknown)
			}
		}
	}
}

// link puts the unknowns of each cell in one group, by union–find, and counts the groups.
func (g *LatentGroups) link(blocks map[*Site]linalg.Block) (count int) {
	sets := newDisjointSets(g.whole.size)
	for _, b := range blocks {
		last, first := -1, 0
		eachFree(b, func(cell int, unknown int32) {
			if cell != last {
				last, first = cell, int(unknown)
			}
			sets.join(first, int(unknown))
		})
	}
	g.groupOf = make([]int32, g.whole.size)
	for unknown := range g.groupOf {
		if _, fixed := g.whole.fixed[int32(unknown)]; fixed {
			g.groupOf[unknown] = -1
		} else if leader := sets.find(unknown); leader < unknown {
			g.groupOf[unknown] = g.groupOf[leader]
		} else {
			g.groupOf[unknown], count = int32(count), count+1
		}
	}
	return count
}

// findHubs reports whether the shorter of two unknowns is a level above the other.
func (g *LatentGroups) findHubs(blocks map[*Site]linalg.Block) (nested bool) {
	vars, env := g.latent.Vars, g.whole.env
	if len(vars) != 2 {
		return false
	}
	g.hubs = slices.MinFunc(vars, func(a, b *expr.Variable) int { return cmp.Compare(Size(env, a), Size(env, b)) })
	taken := make([]bool, g.Len())
	for element := range Size(env, g.hubs) {
		if group := g.Of(g.hubs, element); group >= 0 && taken[group] {
			return false
		} else if group >= 0 {
			taken[group] = true
		}
	}
	nested = true
	isHub := g.isHub()
	for site, b := range blocks {
		hasHub, below := make([]bool, b.Cells), slices.Repeat([]int32{-1}, b.Cells)
		eachFree(b, func(cell int, unknown int32) {
			if isHub(unknown) {
				hasHub[cell] = true
			} else {
				nested, below[cell] = nested && (below[cell] < 0 || below[cell] == unknown), unknown
			}
		})
		if slices.ContainsFunc(g.latent.Rows, func(rows *Predicted) bool { return rows.Site == site }) {
			for cell := range b.Cells { // a row is integrated with the effect below
				nested = nested && (below[cell] >= 0 || !hasHub[cell])
			}
		}
	}
	return nested
}

func (g *LatentGroups) isHub() func(unknown int32) bool {
	first, count := g.whole.first[g.hubs], Size(g.whole.env, g.hubs)
	return func(unknown int32) bool { return first <= int(unknown) && int(unknown) < first+count }
}

// Involves reports whether an unknown is in any of the groups' sites.
func (g *LatentGroups) Involves(v *expr.Variable) bool {
	return slices.Contains(VarsOf(g.latent.Sites), v)
}

// Len is the number of groups.
func (g *LatentGroups) Len() int { return len(g.members.starts) - 1 }

// Of returns the group of an element, or −1 if that is fixed.
func (g *LatentGroups) Of(v *expr.Variable, element int) int32 {
	return g.groupOf[g.whole.first[v]+element]
}

// CellCount is the number of cells that a group has, in all the sites.
func (g *LatentGroups) CellCount(group int32) (count int) {
	for _, cells := range g.cells {
		count += int(cells.starts[group+1] - cells.starts[group])
	}
	return count
}

// AllCells is the number of cells that all the groups have.
func (g *LatentGroups) AllCells() (count int) {
	for _, cells := range g.cells {
		count += len(cells.places)
	}
	return count
}

// Cells returns those of some groups, in each site.
func (g *LatentGroups) Cells(groups []int32) map[*Site][]int32 {
	cells := map[*Site][]int32{}
	for _, site := range g.latent.Sites {
		if cells[site] = nil; g.cells[site].starts != nil {
			cells[site] = g.cells[site].of(groups...)
		}
	}
	return cells
}

// BindWider returns the system of a Latent with further unknowns, for only some of the groups, in ascending order.
// The Env has only their Cells.
func (g *LatentGroups) BindWider(env Env, wider *Latent, groups []int32) (*LatentSystem, error) {
	system := wider.match.layOut(env)
	var kept []int32
	for _, v := range wider.Vars {
		isGrouped := slices.Contains(g.latent.Vars, v)
		for element := range Size(env, v) {
			unknown := int32(system.first[v] + element)
			if _, fixed := system.fixed[unknown]; fixed {
				continue
			}
			if !isGrouped || has(groups, g.Of(v, element)) {
				kept = append(kept, unknown)
			}
		}
	}
	system.narrow(kept)
	return wider.withRows(system).analyzed(g.Effects, nil)
}

func has(sorted []int32, x int32) bool {
	_, found := slices.BinarySearch(sorted, x)
	return found
}

// GroupedSystem is a LatentSystem with the latent numbers of each group.
type GroupedSystem struct {
	*LatentSystem
	// Sets are independent given the Hubs, which the system eliminates last. Where the groups are Nested, each set and
	// each hub has one number.
	Sets, Hubs [][]int32
	// HubOf gives the place of each set's hub, or −1.
	HubOf []int32
}

// Bind returns the system of some groups, in an Env that has only their Cells.
func (g *LatentGroups) Bind(env Env, groups []int32) (s GroupedSystem, err error) {
	system := g.latent.match.layOut(env)
	system.narrow(g.members.of(groups...))
	var first []int32
	for _, group := range groups {
		set, hub := g.members.of(group), -1
		if g.Nested && len(set) > 1 {
			hub = slices.IndexFunc(set, g.isHub())
		}
		for at, element := range set {
			set[at] = system.placeOf(element)
		}
		if hub < 0 {
			s.Sets, s.HubOf = append(s.Sets, set), append(s.HubOf, -1)
			continue
		}
		for at, unknown := range set {
			if at != hub {
				first = append(first, unknown)
				s.Sets, s.HubOf = append(s.Sets, set[at:at+1]), append(s.HubOf, int32(len(s.Hubs)))
			}
		}
		s.Hubs = append(s.Hubs, set[hub:hub+1])
	}
	s.LatentSystem, err = g.latent.withRows(system).analyzed(g.Effects, first)
	return s, err
}
