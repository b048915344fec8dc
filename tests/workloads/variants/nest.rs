// Spends about a second in nest::inner, under nest::outer.
use std::time::{Duration, Instant};

#[inline(never)]
fn inner(sink: &mut u64) {
    for i in 0..1_000_000 {
        unsafe { std::ptr::write_volatile(sink, i) }
    }
}

#[inline(never)]
fn outer() {
    let (start, mut sink) = (Instant::now(), 0);
    while start.elapsed() < Duration::from_secs(1) {
        inner(&mut sink);
    }
}

fn main() {
    outer();
    println!("done");
}
