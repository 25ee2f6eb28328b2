package permissions

import (
	"encoding/binary"
	"slices"
)

// The symbols of a token that are no character.
const (
	anyRun rune = -1 - iota
	anyOne
	end
)

// unnamed stands for every character that no pattern expects. No pattern can expect a star.
const unnamed = '*'

// automaton runs many patterns at once. A state is the tokens that may come next, in order.
type automaton struct {
	tokens []token
	items  []item
	start  []int32
	// guides is how many of the lists, from the first, say which names are of interest.
	guides int
}

type token struct {
	symbol         rune
	spelling, item int32
}

// item is a pattern's place. Items are added list by list, in the order of evaluation.
type item struct {
	list  int
	rules Rules
	// hides says that a match makes the list's earlier items irrelevant.
	hides bool
	// wanted says that in a guide, a match may be of interest.
	wanted bool
}

func (a *automaton) add(pattern string, it item) {
	for _, spelling := range spellings(pattern) {
		first := int32(len(a.tokens))
		for _, symbol := range spelling {
			switch {
			case symbol == '?':
				symbol = anyOne
			case symbol == '*' && int32(len(a.tokens)) > first && a.tokens[len(a.tokens)-1].symbol == anyRun:
				continue
			case symbol == '*':
				symbol = anyRun
			}
			a.tokens = append(a.tokens, token{symbol, first, int32(len(a.items))})
		}
		a.tokens = append(a.tokens, token{end, first, int32(len(a.items))})
		a.start = a.enter(a.start, first)
	}
	a.items = append(a.items, it)
}

// enter adds a token to a state, and the next one if this one may match nothing.
func (a *automaton) enter(state []int32, at int32) []int32 {
	if len(state) == 0 || state[len(state)-1] < at {
		state = append(state, at)
	}
	if a.tokens[at].symbol == anyRun && state[len(state)-1] == at {
		state = append(state, at+1)
	}
	return state
}

func (a *automaton) step(state []int32, symbol rune, next []int32) []int32 {
	for _, at := range state {
		switch a.tokens[at].symbol {
		case anyRun:
			next = a.enter(next, at)
		case anyOne, symbol:
			next = a.enter(next, at+1)
		}
	}
	return a.pruned(next)
}

// pruned drops what can no longer matter, without which n patterns like *x* would take 2^n
// states: a pattern's tokens before a star that it has reached, and the items before one that
// matches whatever follows. It is empty when a guide has lost interest.
func (a *automaton) pruned(state []int32) []int32 {
	kept, starred, settled, interested, lastInterested := len(state), int32(-1), -1, 0, -1
	for _, at := range slices.Backward(state) {
		t := a.tokens[at]
		it := &a.items[t.item]
		if t.spelling == starred || it.list == settled {
			continue
		}
		if t.symbol == anyRun {
			if starred = t.spelling; it.hides && a.tokens[at+1].symbol == end {
				settled = it.list
			}
		}
		if it.list < a.guides && it.wanted && it.list != lastInterested {
			interested, lastInterested = interested+1, it.list
		}
		kept--
		state[kept] = at
	}
	if interested < a.guides {
		return state[:0]
	}
	return state[:copy(state, state[kept:])]
}

// matched are the items that match in a state and are not hidden, in order.
func (a *automaton) matched(state, items []int32) []int32 {
	hidden := -1
	for _, at := range slices.Backward(state) {
		t := a.tokens[at]
		if it := &a.items[t.item]; t.symbol == end && it.list != hidden && (len(items) == 0 || items[len(items)-1] != t.item) {
			if items = append(items, t.item); it.hides {
				hidden = it.list
			}
		}
	}
	slices.Reverse(items)
	return items
}

// symbols are those that lead from a state to different ones.
func (a *automaton) symbols(state []int32, symbols []rune) []rune {
	symbols = append(symbols, unnamed)
	for _, at := range state {
		if symbol := a.tokens[at].symbol; symbol >= 0 && !slices.Contains(symbols, symbol) {
			symbols = append(symbols, symbol)
		}
	}
	return symbols
}

// explore visits each set of items that some name matches, with the shortest such name that is not empty.
func (a *automaton) explore(budget *int, visit func(name string, matched []int32) error) error {
	type node struct {
		state  []int32
		parent int
		symbol rune
	}
	queue := []node{{state: a.start}}
	nameOf := func(n node) string {
		var name []rune
		for name = append(name, n.symbol); n.parent > 0; name = append(name, n.symbol) {
			n = queue[n.parent]
		}
		slices.Reverse(name)
		return string(name)
	}
	var states, outcomes set
	var symbols []rune
	var next, matched []int32
	for i := 0; i < len(queue); i++ {
		state := queue[i].state
		symbols = a.symbols(state, symbols[:0])
		if *budget -= (len(state) + stateCost) * len(symbols); *budget < 0 {
			return ErrUndecided
		}
		for _, symbol := range symbols {
			if next = a.step(state, symbol, next[:0]); len(next) == 0 || !states.add(next) {
				continue
			}
			*budget -= keepCost * len(next)
			queue = append(queue, node{slices.Clone(next), i, symbol})
			if matched = a.matched(next, matched[:0]); outcomes.add(matched) {
				if err := visit(nameOf(queue[len(queue)-1]), matched); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// What looking up a state, and keeping each of its tokens, cost in steps. They bound time and memory by the one Budget.
const stateCost, keepCost = 16, 8

// set holds lists of numbers.
type set struct {
	members map[string]bool
	key     []byte
}

// add reports whether the list is new.
func (s *set) add(list []int32) bool {
	s.key = s.key[:0]
	for _, n := range list {
		s.key = binary.LittleEndian.AppendUint32(s.key, uint32(n))
	}
	if s.members[string(s.key)] {
		return false
	}
	if s.members == nil {
		s.members = map[string]bool{}
	}
	s.members[string(s.key)] = true
	return true
}
