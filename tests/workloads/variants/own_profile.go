// Writes the CPU and heap profiles of Go's own runtime. step is inlined into spin.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte

func step(value uint64) uint64 {
	return value*value*6364136223846793005 + value>>7 + 1
}

//go:noinline
func spin() (value uint64) {
	for i := 0; i < 300000000; i++ {
		value = step(value)
	}
	return value
}

func main() {
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	spin()
	pprof.StopCPUProfile()

	for i := 0; i < 20; i++ {
		kept = append(kept, make([]byte, 1<<20))
	}
	runtime.GC()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}
