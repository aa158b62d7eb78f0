// Known call chains in JIT code. Run it with --no-turbo-inlining --no-maglev-inlining.
function tiny(n) {
  return n >> 1;
}
function inner(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum + (i ^ sum)) | 0;
  return sum;
}
function middle(n) {
  return inner(n) + 1;
}
function outer(n) {
  return middle(n) + 1;
}
function caller(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum ^= tiny(i);
  return sum;
}
for (let i = 0; i < 20000; i++) outer(5000) + caller(1000);
