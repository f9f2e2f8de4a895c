// Spends its time in each of the ways in which Go leaves a goroutine's stack.
package main

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

var sink []byte

// The runtime reads the clock through the vDSO, on the system stack.
//
//go:noinline
func readClock() {
	for i := 0; i < 1000; i++ {
		time.Now()
	}
}

// It walks a goroutine's frames on the system stack too.
//
//go:noinline
func walkFrames() {
	var frames [32]uintptr
	for i := 0; i < 100; i++ {
		runtime.Callers(0, frames[:])
	}
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + 1
}

//go:noinline
func grow(done chan int) { done <- descend(2000) }

//go:noinline
func growStack() {
	done := make(chan int)
	go grow(done)
	<-done
}

//go:noinline
func takeSignal() { syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGUSR1) }

// A fault makes the signal handler inject a call.
//
//go:noinline
func fault(nothing *int) int { return *nothing }

//go:noinline
func recoverFromFault() {
	defer func() {
		for i := 0; i < 10; i++ {
			readClock()
		}
		recover()
	}()
	fault(nil)
}

//go:noinline
func allocate() { sink = make([]byte, 1<<16) }

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGUSR1)
	works := []func(){readClock, walkFrames, growStack, takeSignal, recoverFromFault, allocate,
		runtime.Gosched}
	for _, work := range works {
		for end := cpuTime() + 200*time.Millisecond; cpuTime() < end; {
			for i := 0; i < 10; i++ {
				work()
			}
		}
	}
}
