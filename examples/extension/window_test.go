package main

import (
	"testing"

	"github.com/bayesrun/bayesrun/conjugacy/ruletest"
)

func TestWindow(t *testing.T) { ruletest.Run(t, windowRule{}) }
