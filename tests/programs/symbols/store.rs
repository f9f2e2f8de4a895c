// Generic, inlined Rust, and enough of the standard library to have many addresses.
use std::collections::{BTreeMap, HashMap};

mod store {
    pub struct Basket<T>(pub Vec<T>);

    impl<T: Ord + Copy> Basket<T> {
        #[inline(always)]
        pub fn cheapest(&mut self) -> Option<T> {
            self.0.sort();
            self.0.first().copied()
        }
    }

    #[inline(never)]
    pub fn open(prices: Vec<usize>) -> Option<usize> {
        Basket(prices).cheapest()
    }
}

fn main() {
    let words: BTreeMap<String, usize> = std::env::args().map(|w| (w.clone(), w.len())).collect();
    let lengths: HashMap<usize, &String> = words.iter().map(|(w, n)| (*n, w)).collect();
    let prices = lengths.keys().copied().collect();
    println!("{:?}", std::thread::spawn(|| store::open(prices)).join().ok());
}
