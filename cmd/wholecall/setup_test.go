package main

import "testing"

func TestSetup(t *testing.T) { runScripts(t, "setup", nil) }
