// Keeps node's JIT and its runtime busy, for the seconds given.
const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));

function work() {
  const rows = Array.from({ length: 2000 }, (_, n) => ({ id: n, name: `item${(n * 7919) % 997}` }));
  const copy = JSON.parse(JSON.stringify(rows)).sort((a, b) => (a.name < b.name ? -1 : 1));
  return copy.filter((row) => /1\d$/.test(row.name)).length + fibonacci(24);
}

for (const end = Date.now() + 1000 * process.argv[2]; Date.now() < end; ) work();
