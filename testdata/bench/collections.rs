//! Keeps Rust's collections, iterators and formatting busy, for the seconds given.
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::hint::black_box;
use std::time::{Duration, Instant};

enum Tree {
    Leaf(u64),
    Pair(Box<Tree>, Box<Tree>),
}

fn grow(depth: u32, seed: u64) -> Tree {
    match depth {
        0 => Tree::Leaf(seed),
        _ => Tree::Pair(
            Box::new(grow(depth - 1, seed * 2)),
            Box::new(grow(depth - 1, seed * 2 + 1)),
        ),
    }
}

fn visit(tree: &Tree, action: &mut dyn FnMut(u64)) {
    match tree {
        Tree::Leaf(value) => action(*value),
        Tree::Pair(left, right) => [left, right].iter().for_each(|side| visit(side, action)),
    }
}

fn work(seed: u64) -> usize {
    let mut words = Vec::new();
    visit(&grow(11, seed), &mut |n| {
        words.push(format!("{:x}-{:.2}", n * 7919 % 997, n as f64 / 7.0))
    });
    words.sort();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for part in words.iter().flat_map(|word| word.split('-')) {
        *counts.entry(part).or_default() += 1;
    }
    let ordered: BTreeMap<String, usize> =
        counts.iter().map(|(k, v)| (k.to_uppercase(), *v)).collect();
    let heap: BinaryHeap<_> = ordered.into_iter().map(|(k, v)| (v, k)).collect();
    heap.into_sorted_vec().len()
}

fn main() {
    let seconds = std::env::args().nth(1).unwrap().parse().unwrap();
    let end = Instant::now() + Duration::from_secs_f64(seconds);
    for seed in (1..).take_while(|_| Instant::now() < end) {
        black_box(work(seed));
    }
}
