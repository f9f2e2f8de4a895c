// Two levels of inlining in a function that keeps its own frame.
package main

import "os"

var total int

type basket struct{ count int }

func (b *basket) weigh(n int) {
	total = total*31 + n*b.count // line: weigh
}

func pay(b *basket, n int) {
	b.weigh(n) // line: pay
}

//go:noinline
func open(b *basket) {
	for n := 0; n < b.count; n++ {
		pay(b, n) // line: open
	}
}

func main() {
	open(&basket{len(os.Args)})
}
