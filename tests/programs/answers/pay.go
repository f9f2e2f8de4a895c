// Spends its time in one line, then waits in a system call.
package main

import "syscall"

//go:noinline
func score(count int) (sum int) {
	for i := 1; i < count; i++ { sum = (sum*31 + i) % 1009 } // hot
	return sum
}

//go:noinline
func pay() {
	left := syscall.Timespec{Nsec: 600e6}
	for syscall.Nanosleep(&left, &left) != nil { // waits
	}
}

func main() {
	score(40e6)
	pay()
}
