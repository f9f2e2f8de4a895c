// labels SECONDS: goroutines work for tenants, which pprof labels tell apart, and for nobody.
package main

import (
	"context"
	"os"
	"runtime/pprof"
	"strconv"
	"time"
)

var sink int

//go:noinline
func spin(span time.Duration) {
	for end := time.Now().Add(span); time.Now().Before(end); {
		for i := 0; i < 100000; i++ {
			sink += i
		}
	}
}

//go:noinline
func for_big() { spin(9 * time.Millisecond) }

//go:noinline
func for_small() { spin(3 * time.Millisecond) }

//go:noinline
func for_nobody() { spin(3 * time.Millisecond) }

// A new goroutine has the labels of the one that starts it.
func serve(work func(), labels ...string) {
	pprof.Do(context.Background(), pprof.Labels(labels...), func(context.Context) {
		done := make(chan bool)
		go func() { work(); done <- true }()
		<-done
	})
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	// These are more than one bucket of a map holds.
	many := []string{"tenant", "small", "service", "impostor"}
	for i := 0; i < 8; i++ {
		many = append(many, "key"+strconv.Itoa(i), "value")
	}
	// The profiler learns of this file meanwhile.
	warmUp, _ := time.ParseDuration(os.Getenv("WARM_UP_MS") + "ms")
	for i := 0; i < 10; i++ {
		for_nobody()
		time.Sleep(warmUp / 10)
	}
	for i := 0.0; i < seconds/0.015; i++ {
		serve(for_big, "tenant", "big", "route", "/pay")
		serve(for_small, many...)
		for_nobody()
	}
}
