use std::collections::BTreeMap;

#[inline(never)]
fn count_words<T: AsRef<str>>(lines: &[T]) -> usize {
    let mut counts = BTreeMap::new();
    for word in lines.iter().flat_map(|line| line.as_ref().split(' ')) {
        *counts.entry(word).or_insert(0) += 1;
    }
    counts.len()
}

fn main() {
    println!("{}", count_words(&std::env::args().collect::<Vec<_>>()));
}
