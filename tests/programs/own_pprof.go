// Writes cpu.pprof and heap.pprof with Go's own profiler.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var sink uint64

//go:noinline
func spin() {
	for i := 0; i < 1000000; i++ {
		sink = sink*sink + 1
	}
}

func main() {
	cpu, _ := os.Create("cpu.pprof")
	heap, _ := os.Create("heap.pprof")
	if pprof.StartCPUProfile(cpu) != nil {
		os.Exit(1)
	}
	for used := (syscall.Rusage{}); used.Utime.Nano() < 300e6; {
		spin()
		syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	}
	pprof.StopCPUProfile()
	kept := make([]byte, 64<<20)
	runtime.GC()
	pprof.WriteHeapProfile(heap)
	runtime.KeepAlive(kept)
}
