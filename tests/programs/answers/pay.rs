// Spends its time in inlined library code, then waits for a lock.
use std::sync::{Arc, Mutex};
use std::{thread, time::Duration};

#[inline(never)]
fn score(prices: &[i32]) -> i32 {
    prices.iter().fold(1, |sum: i32, price| sum.wrapping_mul(31).max(*price) % 1009) // hot
}

#[inline(never)]
fn pay(ledger: &Mutex<i32>) {
    *ledger.lock().unwrap() += 1; // waits
}

fn main() {
    let prices: Vec<i32> = (0..100000).collect();
    let total: i32 = (0..400).map(|start| score(&prices[start..])).sum();
    let ledger = Arc::new(Mutex::new(total));
    let (shared, guard) = (ledger.clone(), ledger.lock().unwrap());
    let payer = thread::spawn(move || pay(&shared));

    thread::sleep(Duration::from_millis(600));
    drop(guard);
    payer.join().unwrap();
}
