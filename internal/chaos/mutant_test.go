package main

import "testing"

func TestEveryMutantStillMatchesTheGate(t *testing.T) {
	for name, m := range mutants {
		if _, err := m.source("../.."); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
