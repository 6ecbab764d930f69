package tabular_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blr/blr"
	"github.com/blr/blr/internal/test/testkit"
	"github.com/blr/blr/tabular"
)

// These models go online as a filter, and their large factors are nested or overlap.

// A grouping says which levels come together. Later rows bring more levels than the warm-up has.
type grouping struct {
	levels func(rng *rand.Rand, isLater bool) (user, item, plan int)
	ofPair float64 // the standard deviation of the effect of a user with an item
}

func (g grouping) rows(seed, n int, isLater bool) []arrival {
	rng, rows := testkit.Seeded(seed), make([]arrival, n)
	for i := range rows {
		user, item, plan := g.levels(rng, isLater)
		r := arrival{X: rng.NormFloat64(), W: 1, User: fmt.Sprint("u", user), Item: fmt.Sprint("i", item), Plan: fmt.Sprint("p", plan)}
		eta := 0.2*r.X + 0.6*levelEffect(1, user) + 0.7*levelEffect(2, item) + 0.5*levelEffect(3, plan) + g.ofPair*levelEffect(4+user, item)
		r.Y = 50 + eta + 0.7*rng.NormFloat64()
		r.Clicked = coin(rng, eta)
		r.Count = distuv.Poisson{Lambda: math.Exp(eta), Src: rng}.Rand()
		rows[i] = r
	}
	return rows
}

// byUser returns a grouping of 1,500 users and later 1,800, whose other levels follow from the user.
func byUser(others func(rng *rand.Rand, user int) (item, plan int)) grouping {
	return grouping{levels: func(rng *rand.Rand, isLater bool) (user, item, plan int) {
		user = rng.IntN(1500)
		if isLater {
			user = rng.IntN(1800)
		}
		item, plan = others(rng, user)
		return user, item, plan
	}}
}

// pairing returns a grouping in which each user has so many of the items, and later half as many again.
func pairing(users, items, each int, ofPair float64) grouping {
	return grouping{ofPair: ofPair, levels: func(rng *rand.Rand, isLater bool) (user, item, plan int) {
		user, k := rng.IntN(users), rng.IntN(each)
		if isLater {
			k = rng.IntN(each + each/2)
		}
		return user, rand.New(rand.NewPCG(uint64(user), uint64(k))).IntN(items), 0
	}}
}

var (
	inShops   = byUser(func(_ *rand.Rand, user int) (int, int) { return user / 2, 0 })
	inSchools = byUser(func(_ *rand.Rand, user int) (int, int) { return user / 2, user / 8 })
	onRoutes  = byUser(func(_ *rand.Rand, user int) (int, int) { return user % 401, user / 4 })
	shopping  = byUser(func(rng *rand.Rand, user int) (int, int) { return user / 4, rng.IntN(400) })
	straying  = byUser(func(rng *rand.Rand, user int) (int, int) {
		if rng.IntN(5) == 0 {
			return rng.IntN(750), 0
		}
		return user / 2, 0
	})
	inCells    = pairing(170, 170, 4, 0.5)
	itemByUser = item.By("User")
)

func TestAFilterFollowsNestedFactors(t *testing.T) {
	slow(t)
	t.Parallel()
	for name, c := range map[string]struct {
		grouping
		warmUp int
		target string
		parts  parts
	}{
		"shops, clicks": {inShops, 3000, "Clicked", parts{tabular.Binary()}},
		"shops, counts": {inShops, 3000, "Count", parts{tabular.Counts()}},
		"shops":         {inShops, 30_000, "Y", parts{tabular.Normal()}},
		"routes":        {onRoutes, 3000, "Y", parts{tabular.Normal(), plan}},
		"shopping":      {shopping, 3000, "Y", parts{tabular.Normal(), plan}},
		"straying":      {straying, 3000, "Y", parts{tabular.Normal()}},
		"cells":         {inCells, 2000, "Y", parts{tabular.Normal(), itemByUser}},
		"cells, clicks": {inCells, 2000, "Clicked", parts{tabular.Binary(), itemByUser}},
		"cells, counts": {inCells, 2000, "Count", parts{tabular.Counts(), itemByUser}},
		"weak cells":    {pairing(170, 170, 4, 0.1), 2000, "Y", parts{tabular.Normal(), itemByUser}},
	} {
		t.Run(name, func(t *testing.T) {
			warmUp, later, asked := c.rows(1, c.warmUp, false), c.rows(2, 4000, true), c.rows(3, 100, true)
			all := append(c.parts, tabular.Fixed("X"), user, item)
			first := testkit.Must(tabular.Fit(warmUp, c.target, all...))
			o := testkit.Must(first.Online())
			wantLike(t, o, first, asked, 0.05, 0.15)
			succeed(t, o.Add(later...))
			wantLike(t, o, testkit.Must(tabular.Fit(slices.Concat(warmUp, later), c.target, all...)), asked, 0.3, 0.15)
			wantLike(t, testkit.Must(o.Model()), o, asked, 0.02, 0.02)
		})
	}
}

// A few users who share all the items make many short loops, along which the ties must not run away.
func TestAFilterOfCellsSettles(t *testing.T) {
	slow(t)
	t.Parallel()
	g, all := pairing(8, 300, 400, 0.4), parts{tabular.Normal(), user, item, itemByUser}
	warmUp, later := g.rows(1, 4000, false), g.rows(2, 1000, true)
	o := goOnline(warmUp, "Y", all...)
	succeed(t, o.Add(later...))
	for range 15 {
		succeed(t, o.Relearn())
	}
	wantLike(t, o, mustFit(slices.Concat(warmUp, later), all...), g.rows(3, 100, true), 0.1, 0.05)
}

func TestAFilterOfNestedFactorsDropsSavesAndDecays(t *testing.T) {
	slow(t)
	t.Parallel()
	for name, c := range map[string]struct {
		grouping
		part tabular.Part
	}{"schools": {inSchools, plan}, "cells": {inCells, itemByUser}} {
		t.Run(name, func(t *testing.T) {
			all := parts{tabular.Normal(), user, item, c.part, tabular.Weight("W"), tabular.With(blr.NoiseVar(0.5))}
			rows, later, asked := c.rows(1, 3000, false), c.rows(2, 1500, true), c.rows(3, 100, true)
			o := goOnline(rows, "Y", all...)
			succeed(t, o.Decay(0.3), o.Add(later...))
			for i := range rows {
				rows[i].W = 0.3
			}
			wantLike(t, o, mustFit(slices.Concat(rows, later), all...), asked, 0.3, 0.15)
			wantDrawsCovered(t, o, asked[:3])

			before, gone := restarted(t, o), later[0]
			succeed(t, o.Drop("Item", gone.Item))
			wantLike(t, o, before, slices.DeleteFunc(asked, func(r arrival) bool { return r.Item == gone.Item }), 0.01, 0.01)
			loaded := restarted(t, o)
			for _, each := range []*tabular.Online[arrival]{o, loaded} {
				succeed(t, each.Add(later[:300]...), each.Drop("User", gone.User), each.Decay(0.9), each.Relearn())
			}
			if !bytes.Equal(testkit.Must(o.MarshalBinary()), testkit.Must(loaded.MarshalBinary())) {
				t.Error("a loaded filter went another way")
			}
			var snapshot tabular.Model[arrival]
			succeed(t, snapshot.UnmarshalBinary(testkit.Must(testkit.Must(o.Model()).MarshalBinary())))
			wantLike(t, testkit.Must(snapshot.Online()), o, later[:100], 0.01, 0.03)
		})
	}
}

// The first rows after a pause spend the budget for tuning, and say little of the variances.
func TestAFilterLearnsItsVariancesAgainAfterAPause(t *testing.T) {
	t.Parallel()
	all := parts{tabular.Normal(), user, item}
	o, later := goOnline(inShops.rows(1, 3000, false), "Y", all...), inShops.rows(2, 4000, false)
	succeed(t, o.Decay(1e-9), o.Add(later...))
	wantLike(t, o, mustFit(later, all...), inShops.rows(3, 100, false), 0.3, 0.15)
}

func TestAFilterIsReadWhileItLearns(t *testing.T) {
	t.Parallel()
	rows := pairing(5, 160, 400, 0.5).rows(1, 1400, false)
	o := goOnline(rows[:1100], "Y", tabular.Normal(), user, item, itemByUser)
	var readers sync.WaitGroup
	for seed := range uint64(2) {
		readers.Add(1)
		go func() {
			defer readers.Done()
			for _, row := range rows[:5] {
				_, ofOutcome := o.Outcome(row)
				_, ofSample := o.Sample(nil, rows[:9], rand.NewPCG(seed, 1))
				_, ofModel := o.Model()
				_, ofSaving := o.MarshalBinary()
				if err := errors.Join(ofOutcome, ofSample, ofModel, ofSaving); err != nil {
					t.Error(err)
				}
			}
		}()
	}
	defer readers.Wait()
	for day := range slices.Chunk(rows[1100:], 100) {
		succeed(t, o.Add(day...), o.Decay(0.9), o.Drop("Item", day[0].Item), o.Relearn())
	}
}
