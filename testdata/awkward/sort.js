// A function so short that many samples fall in its epilogue, called from V8's own code.
function compare(a, b) {
  return a < b ? -1 : 1;
}
const numbers = Array.from({ length: 2000 }, (_, n) => (n * 7919) % 997);
for (let i = 0; i < 3000; i++) numbers.slice().sort(compare);
