//go:build !unix

package main

import "os"

// peakMegabytes is 0 where the system does not report it.
func peakMegabytes(*os.ProcessState) float64 { return 0 }
