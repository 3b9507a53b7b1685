package main

import (
	"bytes"
	"embed"
	"encoding/csv"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed peers
var peers embed.FS

// measurement is one run. answer is a number that both sides must agree on.
type measurement struct{ seconds, megabytes, answer float64 }

// contest is one job, done by bayesrun and by a peer.
type contest struct {
	name, peerName string
	// prepare makes the data, and returns the two sides. peer is nil where a program is absent.
	prepare func() (ours, peer func() measurement)
	// tolerance is how far the answers may differ, relative to ours.
	tolerance float64
}

func median(runs []measurement) measurement {
	slices.SortFunc(runs, func(a, b measurement) int { return int(math.Copysign(1, a.seconds-b.seconds)) })
	return runs[len(runs)/2]
}

// forgetPeak lowers this process's peak memory on Linux, where each child starts with its parent's.
func forgetPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

// alternate runs the sides in turn, so that all meet the same load. Quick ones get more runs.
func (b *bench) alternate(sides ...func() measurement) []measurement {
	forgetPeak()
	runs := make([][]measurement, len(sides))
	for start := time.Now(); len(runs[0]) < b.repeats || time.Since(start) < time.Second; {
		for k, side := range sides {
			runs[k] = append(runs[k], side())
		}
	}
	medians := make([]measurement, len(sides))
	for k := range sides {
		medians[k] = median(runs[k])
	}
	return medians
}

func (b *bench) report(c contest) {
	if !b.only.MatchString(c.name) {
		return
	}
	ours, peer := c.prepare()
	if ours != nil && b.against != "" {
		c.peerName, peer = filepath.Base(b.against), func() measurement {
			defer func(own string) { b.binary = own }(b.binary)
			b.binary = b.against
			return ours()
		}
	}
	if ours == nil || peer == nil {
		fmt.Printf("| %s | | | %s is not installed | | |\n", c.name, c.peerName)
		return
	}
	both := b.alternate(ours, peer)
	if !(math.Abs(both[0].answer-both[1].answer) <= c.tolerance*math.Abs(both[0].answer)) {
		log.Fatalf("%s: bayesrun finds %v, and %s finds %v", c.name, both[0].answer, c.peerName, both[1].answer)
	}
	memory := ""
	if both[0].megabytes > 0 {
		memory = fmt.Sprintf("%.0f MB", both[0].megabytes)
	}
	fmt.Printf("| %s | %s | %s | %s | %s | %.1fx |\n",
		c.name, duration(both[0].seconds), memory, c.peerName, duration(both[1].seconds),
		both[1].seconds/both[0].seconds)
}

func duration(seconds float64) string {
	if seconds < 0.1 {
		return fmt.Sprintf("%.1f ms", 1000*seconds)
	}
	return fmt.Sprintf("%.2f s", seconds)
}

// timed runs a whole process, with its output in a file, and returns the start of that.
func (b *bench) timed(program string, args ...string) (measurement, string) {
	out := must(os.Create(b.path("output")))
	defer out.Close()
	var complaints bytes.Buffer
	command := exec.Command(program, args...)
	command.Dir, command.Stdout, command.Stderr = b.folder, out, &complaints
	start := time.Now()
	if err := command.Run(); err != nil {
		log.Fatalf("%s: %v\n%s", command, err, &complaints)
	}
	m := measurement{seconds: time.Since(start).Seconds(), megabytes: peakMegabytes(command.ProcessState)}
	head := make([]byte, 1<<16)
	length, _ := out.ReadAt(head, 0)
	return m, string(head[:length])
}

// ours runs bayesrun. Its answer is the first mean of a name, which a run beforehand gives as CSV.
func (b *bench) ours(name string, args ...string) func() measurement {
	_, output := b.timed(b.binary, append(slices.Clip(args), "--format", "csv")...)
	lines := must(csv.NewReader(strings.NewReader(output[:strings.LastIndexByte(output, '\n')])).ReadAll())
	at := slices.IndexFunc(lines, func(line []string) bool { return slices.Contains(line, name) })
	answer := must(strconv.ParseFloat(lines[at][slices.Index(lines[0], "mean")], 64))
	return func() measurement {
		m, _ := b.timed(b.binary, args...)
		m.answer = answer
		return m
	}
}

// script runs one of the peers' scripts, which times itself and so leaves out its start-up. It is nil
// if the script's libraries are absent.
func (b *bench) script(name string, args ...string) func() measurement {
	program := b.python
	if strings.HasSuffix(name, ".R") {
		program = "Rscript"
	}
	path := b.write(name, string(must(peers.ReadFile("peers/"+name))))
	if exec.Command(program, path, "probe").Run() != nil {
		return nil
	}
	return func() (m measurement) {
		_, output := b.timed(program, append([]string{path}, args...)...)
		must(fmt.Sscan(output, &m.seconds, &m.answer))
		return m
	}
}

// jags runs the jags command on a model, several times over. It saves the draws of each name, as bayesrun reports
// each, and its answer is the mean of the first.
func (b *bench) jags(model, data string, names []string, iterations, times int) func() measurement {
	if _, err := exec.LookPath("jags"); err != nil {
		return nil
	}
	b.write("model.bug", model)
	b.write("data.R", data)
	const burnIn = 1000
	b.write("script.jags", fmt.Sprintf(
		"model in model.bug\ndata in data.R\ncompile\ninitialize\nupdate %d\nmonitor %s\nupdate %d\ncoda *\nexit\n",
		burnIn, strings.Join(names, "\nmonitor "), iterations))
	return func() (total measurement) {
		for range times {
			m, _ := b.timed("jags", "script.jags")
			total.seconds += m.seconds
		}
		chain := must(os.ReadFile(b.path("CODAchain1.txt")))
		for _, draw := range regexp.MustCompile(`(?m) (\S+)$`).FindAllSubmatch(chain, iterations) {
			total.answer += must(strconv.ParseFloat(string(draw[1]), 64)) / float64(iterations)
		}
		return total
	}
}
