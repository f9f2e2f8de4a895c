#[inline(never)]
fn hoard() -> Vec<u8> {
    vec![1; 3_000_000]
}

fn main() {
    let kept = hoard();
    println!("{:p} {:p}", kept.as_ptr(), hoard().as_ptr());
    std::mem::forget(kept);
}
